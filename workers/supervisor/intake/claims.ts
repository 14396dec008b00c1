// From a claim, as the store sends it, to work that the local scheduler can take.
import { LRUCache } from "lru-cache";
import type { ObjectId } from "../../../core/ids.js";
import type { Profile } from "../../../core/tasks/profile.js";
import { inputsOf, parseSpec } from "../../../core/tasks/stored-spec.js";
import { isBlob, parseBlob, type StoredText } from "../../../core/values/stored.js";
import type { Namespace } from "../../../services/api/namespace.js";
import { awaitAnswers, textOf } from "../../../services/api/objects/await.js";
import type { Claim } from "../../../services/store/node-protocol.js";
import { Work } from "../work.js";

const profiles = new LRUCache<string, Profile>({ max: 1000, memoMethod: (text) => JSON.parse(text) as Profile });

export function worksOf(claim: Claim): Work[] {
  const parsed = new Map(Object.entries(claim.profiles).map(([id, text]) => [id, profiles.memo(text)]));
  const profileOf = (id: string) => parsed.get(id) as Profile;
  if (claim.serial) return [new Work(claim, claim.tasks, profileOf)];
  return claim.tasks.map((task) => new Work(claim, [task], profileOf));
}

/** Adds to the claim's inputs those that did not fit in its message. */
export async function readUnreadInputs(claim: Claim, namespace: Namespace, signal: AbortSignal): Promise<void> {
  const ids = (claim.unread?.match(/.{40}/g) ?? []) as ObjectId[];
  for (const [id, answer] of await awaitAnswers(namespace, ids, signal)) {
    (claim.inputs ??= []).push(id, textOf(id, answer));
  }
}

/** Gives each work its share of the claim's inputs. */
export function shareInputs({ inputs = [] }: Claim, works: readonly Work[]): void {
  const texts = new Map<string, string>();
  if (works.length > 1) for (let at = 0; at < inputs.length; at += 2) texts.set(inputs[at] ?? "", inputs[at + 1] ?? "");
  for (const work of works) {
    work.prepared = true;
    work.inputs =
      texts.size === 0 ? inputs : needsOf(work).flatMap((id) => (texts.has(id) ? [id, texts.get(id) as string] : []));
    for (let at = 0; at < work.inputs.length; at += 2) {
      const text = work.inputs[at + 1] as StoredText;
      if (isBlob(text)) work.blobs.set(work.inputs[at] as ObjectId, parseBlob(text));
    }
  }
}

/** A task's own ID is that of its state, if it is a durable actor. */
function needsOf(work: Work): string[] {
  return work.attempts.flatMap(({ id, claimed }) => [id, ...inputsOf(parseSpec(claimed[2])[2])]);
}
