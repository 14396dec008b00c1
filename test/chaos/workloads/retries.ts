import { context, task } from "taskfleet";
import type { Workload } from "../round.js";
import { digestOf, stamp } from "../stamp.js";
import { quick, TIRELESS } from "./graph.js";

const flaky = task("flaky", { ...TIRELESS, retries: 2, backoff: 50 }, (label: string, failures: number) => {
  if (context().attempt < failures) throw new Error("not yet");
  return stamp(label);
});

/** Tasks that throw before they succeed, or for good, each with a dependant. */
export const retries: Workload = (round) => {
  for (let count = 0; count < 20; count++) {
    const [label, next] = [round.label(), round.label()];
    const doomed = round.dice.oneIn(5);
    const ref = flaky.remote(label, doomed ? 1e9 : round.dice.below(3));
    const digest = digestOf(label, []);
    round.expect(ref, doomed ? { label, mayFail: ["TASK_FAILED"] } : { label, digest });
    const outcome = doomed ? { mayFail: ["DEPENDENCY_FAILED"] } : { digest: digestOf(next, [{ digest }]) };
    round.expect(quick.remote(next, [ref]), { label: next, ...outcome });
  }
};
