import type { Stamp } from "./stamp.js";

/** A task that the client submitted, and how it may end. */
export interface Call {
  label: string;
  id: string;
  /** The digest of its value. Without one, it must fail. */
  digest?: string;
  /** The reasons with which it may fail. */
  mayFail?: string[];
  /** Its code may start only once. */
  atMostOnce?: boolean;
}

export type Reading = { label: string } & ({ value: Stamp } | { reason: string; message: string });

/** All that the clients of one run did and saw. */
export interface History {
  calls: Call[];
  /** Each call is read as soon as it ends, and again by a new client when the faults are over. */
  readings: Reading[];
  /** The labels that tasks wrote to a file as they started. */
  starts: string[];
}

export interface Violation {
  kind: "lost" | "wrong" | "committed twice" | "ran twice" | "stuck";
  label: string;
  detail: string;
}

const LOST = ["UNKNOWN_REFERENCE", "OBJECT_EXPIRED", "OBJECT_LOST"];

/** The ways in which the history breaks a promise. */
export function check({ calls, readings, starts }: History): Violation[] {
  const violations: Violation[] = [];
  const callOf = new Map(calls.map((call) => [call.label, call]));

  const outcomes = new Map<string, string>();
  const witness = (label: string, outcome: string) => {
    const first = outcomes.get(label) ?? outcome;
    outcomes.set(label, first);
    if (first !== outcome) violations.push({ kind: "committed twice", label, detail: `${first}, then ${outcome}` });
  };

  for (const reading of readings) {
    const { label } = reading;
    const { digest, mayFail = [] } = callOf.get(label)!;
    if ("value" in reading) {
      const { value } = reading;
      if (value.digest !== digest) violations.push({ kind: "wrong", label, detail: `${value.digest}, not ${digest}` });
      witness(label, value.nonce);
      for (const [input, nonce] of value.saw) witness(input, nonce);
    } else if (mayFail.includes(reading.reason)) witness(label, reading.reason);
    else violations.push({ kind: LOST.includes(reading.reason) ? "lost" : "wrong", label, detail: reading.message });
  }

  const read = new Set(readings.map((reading) => reading.label));
  for (const { label, id } of calls) if (!read.has(label)) violations.push({ kind: "stuck", label, detail: id });

  const started = new Set<string>();
  for (const label of starts) {
    if (started.has(label) && callOf.get(label)?.atMostOnce) violations.push({ kind: "ran twice", label, detail: "" });
    started.add(label);
  }
  return violations;
}
