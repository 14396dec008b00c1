import { errorOf } from "../../../core/failure.js";
import type { ObjectId } from "../../../core/ids.js";
import { unlessAborted } from "../../../core/signals.js";
import { parseStored, type Stored, type StoredText } from "../../../core/values/stored.js";
import type { Namespace } from "../namespace.js";
import { missingObject } from "./missing.js";
import { type Answer, Interest } from "./result-hub.js";

/**
 * Collects an answer for each object. `subscribe` tells the interest which they are, and resolves with how many distinct
 * ones to wait for.
 */
export async function collect(
  { results }: Namespace,
  signal: AbortSignal,
  subscribe: (interest: Interest) => Promise<number>,
  take: (id: ObjectId, answer: Answer) => void,
): Promise<void> {
  let [answered, wanted] = [0, Number.POSITIVE_INFINITY];
  let [done, fail] = [() => {}, (_error: unknown) => {}];
  const finished = new Promise<void>((resolve, reject) => {
    [done, fail] = [resolve, reject];
  });
  const interest = new Interest(results, {
    values: true,
    failed: fail,
    answer(id, answer) {
      take(id, answer);
      if (++answered >= wanted) done();
    },
  });
  subscribe(interest).then((count) => {
    wanted = count;
    if (answered >= wanted) done();
  }, fail);
  try {
    await unlessAborted(finished, signal);
  } finally {
    interest.close();
  }
}

/** Waits for the objects and returns their answers. */
export async function awaitAnswers(
  namespace: Namespace,
  ids: readonly ObjectId[],
  signal: AbortSignal,
): Promise<Map<ObjectId, Answer>> {
  const answers = new Map<ObjectId, Answer>();
  const subscribe = (interest: Interest) => interest.add(ids).then(() => new Set(ids).size);
  await collect(namespace, signal, subscribe, (id, answer) => answers.set(id, answer));
  return answers;
}

/** Waits for one object. Throws if it is missing or its task failed. */
export async function awaitValue(
  namespace: Namespace,
  id: ObjectId,
  signal: AbortSignal,
): Promise<Exclude<Stored, { kind: "failure" }>> {
  const stored = parseStored(textOf(id, (await awaitAnswers(namespace, [id], signal)).get(id) as Answer));
  if (stored.kind === "failure") throw errorOf(stored.failure);
  return stored;
}

/** Throws if the object is missing. */
export function textOf(id: ObjectId, answer: Answer): StoredText {
  if (answer[0] === "?") throw missingObject(id, answer === "?gone");
  return answer as StoredText;
}
