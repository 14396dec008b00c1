import type { Workload } from "../round.js";
import { digestOf } from "../stamp.js";
import { slow } from "./graph.js";

/** Delays, priorities and a concurrency limit, whose places must come back when their holders die. */
export const limits: Workload = (round) => {
  const { dice, name } = round;
  for (let count = 0; count < 20; count++) {
    const label = round.label();
    const options = { concurrencyPerKey: 2, limitKey: name, priority: dice.below(3), delay: dice.below(500) };
    round.expect(slow.options(options).remote(label, [], dice.below(50)), { label, digest: digestOf(label, []) });
  }
};
