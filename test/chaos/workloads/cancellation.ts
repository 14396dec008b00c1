import { setTimeout as sleep } from "node:timers/promises";
import type { Workload } from "../round.js";
import { digestOf } from "../stamp.js";
import { quick, slow } from "./graph.js";

const mayFail = ["TASK_CANCELLED", "DEPENDENCY_FAILED"];

/** Cancellations that race with the task's start and end. Whichever wins, every reader must see the same. */
export const cancellation: Workload = async (round) => {
  const race = async (runMs: number, waitMs: number) => {
    const [label, next] = [round.label(), round.label()];
    const ref = slow.remote(label, [], runMs);
    const digest = digestOf(label, []);
    round.expect(ref, { label, digest, mayFail });
    round.expect(quick.remote(next, [ref]), { label: next, digest: digestOf(next, [{ digest }]), mayFail });
    await sleep(waitMs);
    await ref.cancel();
  };
  await Promise.all(Array.from({ length: 5 }, () => race(round.dice.below(150), round.dice.below(300))));
};
