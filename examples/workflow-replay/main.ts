// Replays a WfFormat trace with scaled sleeps and sizes, and compares the run with an ideal list schedule.
//   taskfleet dev examples/workflow-replay/index.ts --cpus 8
//   node dist/examples/workflow-replay/main.js TRACE.json [--seconds 10] [--megabytes 20] [--mapper AGENT]
import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { type Mapper, nodes } from "taskfleet";
import { replayTask } from "./index.js";
import { idealSeconds } from "./list-schedule.js";
import { compareEdges, toSequence } from "./replay.js";
import { parseTrace } from "./trace.js";

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      seconds: { type: "string", default: "10" },
      megabytes: { type: "string", default: "20" },
      mapper: { type: "string", default: "AGENT" },
    },
  });
  const [path, seconds, megabytes] = [positionals[0], Number(values.seconds), Number(values.megabytes)];
  if (!path || !(seconds > 0 && megabytes >= 0)) {
    throw new Error("Usage: main.js TRACE.json [--seconds IDEAL_LENGTH] [--megabytes ALL_FILES] [--mapper NAME]");
  }
  const trace = parseTrace(new TextDecoder().decode(await readFile(path)));
  const slots = (await nodes()).reduce((sum, node) => sum + Math.floor(node.total?.cpu ?? 0), 0);
  if (slots === 0) throw new Error("The fleet has no workers.");

  const recordedSeconds = idealSeconds(trace.tasks, slots);
  const recordedBytes = [...trace.fileBytes.values()].reduce((sum, size) => sum + size, 0);
  const scale = {
    time: seconds / (recordedSeconds || 1),
    size: Math.min(1, (megabytes * 2 ** 20) / (recordedBytes || 1)),
  };
  const steps = toSequence(trace, scale, values.mapper as Mapper);

  const plan = await steps.plan();
  const { inferred, missing, extra } = compareEdges(trace, plan);
  console.log(`${plan.calls.length} tasks in ${plan.levels.length} levels, ${inferred} edges inferred from files`);
  console.log(`against the declared edges: ${missing.length} missing, ${extra.length} extra`);

  // Starting the executors is no part of the schedule.
  await Promise.all(Array.from({ length: slots }, () => replayTask.run(2000, [])));
  const start = performance.now();
  await steps.run({ keep: [] });
  const [took, ideal] = [(performance.now() - start) / 1000, recordedSeconds * scale.time];
  console.log(
    `${took.toFixed(2)} s on ${slots} slots with ${plan.mapper}; ideal ${ideal.toFixed(2)} s; ratio ${(took / ideal).toFixed(3)}`,
  );
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
