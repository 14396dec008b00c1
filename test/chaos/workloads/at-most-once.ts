import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { task } from "taskfleet";
import type { Workload } from "../round.js";
import { digestOf, stamp } from "../stamp.js";

const once = task("once", { crashRetries: 0 }, async (label: string, starts: string, ms: number) => {
  appendFileSync(starts, `${label}\n`);
  await sleep(ms);
  return stamp(label);
});

export const atMostOnce: Workload = (round) => {
  for (let count = 0; count < 10; count++) {
    const label = round.label();
    const ref = once.remote(label, round.fleet.path("starts"), round.dice.below(100));
    round.expect(ref, { label, digest: digestOf(label, []), mayFail: ["TASK_CRASHED"], atMostOnce: true });
  }
};
