import { hash, randomUUID } from "node:crypto";

/** The value of every task in a chaos run. */
export interface Stamp {
  label: string;
  /** Follows from the label and the inputs' digests, so the client knows what it must be. */
  digest: string;
  /** Differs with each attempt, so two readers who disagree on it have seen two commits. */
  nonce: string;
  /** The label and nonce of each input, as this attempt read it. */
  saw: [string, string][];
  padding?: Buffer;
}

export function digestOf(label: string, inputs: readonly { digest: string }[]): string {
  return hash("sha256", label + inputs.map((input) => input.digest).join()).slice(0, 12);
}

export function stamp(label: string, inputs: readonly Stamp[] = [], nonce: string = randomUUID().slice(0, 13)): Stamp {
  return { label, digest: digestOf(label, inputs), nonce, saw: inputs.map((input) => [input.label, input.nonce]) };
}
