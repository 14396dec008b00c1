import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { context, task } from "taskfleet";

/** Stands in for a recorded task: it takes as long, and writes files as large. */
export const replayTask = task(
  "replayTask",
  async (durationMs: number, outputBytes: number[], ..._inputs: Buffer[]) => {
    const pause = durationMs > 0 ? sleep(durationMs, undefined, { signal: context().signal }) : undefined;
    // Random, because nodes cache by content and would never move a second file of zeros.
    const outputs = outputBytes.map((size) => randomBytes(size));
    await pause;
    return outputs.length === 1 ? outputs[0] : outputs;
  },
);
