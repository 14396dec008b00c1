// Successive halving: each round trains the trials that are left for twice as long, and cancels the worse half.
//   taskfleet dev examples/parameter-search/tasks.ts --cpus 2
//   node dist/examples/parameter-search/main.js [TRIALS] [ROWS]
import { type Argument, cancel, placementGroup, put, type Ref } from "taskfleet";
import { FEATURES, Leader, type Model, train } from "./tasks.js";

const [count = 500, rows = 1_000_000] = process.argv.slice(2).map(Number);
const rounds = Math.ceil(Math.log2(count));

function randomRows(): Float32Array {
  const cells = Float32Array.from({ length: rows * (FEATURES + 1) }, () => Math.random() - 0.5);
  for (let start = 0; start < cells.length; start += FEATURES + 1) {
    const features = cells.subarray(start, start + FEATURES);
    cells[start + FEATURES] = features.reduce((sum, x, at) => sum + (at + 1) * x, Math.random() - 0.5);
  }
  return cells;
}

const data = await put(randomRows()); // Stored once, and fetched once by each node.
const leader = await Leader.options({ name: "best-model", getIfExists: true }).create();
await using group = await placementGroup([{ cpu: 1 }, { cpu: 1 }]);
if (!(await group.wait("1m"))) throw new Error("The fleet has no two CPUs to spare.");

/** A trial is a chain of tasks, one a round. Earlier rounds go first, and later ones fill any idle CPU. */
function submitTrial(): Ref<Model>[] {
  const [rate, decay] = [10 ** (-4 * Math.random()), 10 ** (-6 * Math.random())];
  let model: Argument<Model> = { rate, decay, weights: Array(FEATURES).fill(0), steps: 0, loss: Infinity };
  return Array.from({ length: rounds }, (_, round) => {
    model = train.options({ group, priority: -round }).remote(data, model, 20_000 * 2 ** round);
    return model;
  });
}

let trials = Array.from({ length: count }, submitTrial);
for (let round = 0; round < rounds; round++) {
  const scored = await Promise.all(
    trials.map(async ([latest, ...later]) => ({ model: await (latest as Ref<Model>).get(), later })),
  );
  scored.sort((a, b) => a.model.loss - b.model.loss);
  const worse = scored.splice(Math.ceil(scored.length / 2));
  await cancel(worse.flatMap(({ later }) => later));

  const best = scored[0]?.model as Model;
  await leader.offer.run(best);
  console.log(`round ${round + 1}: kept ${scored.length} of ${trials.length}, lowest loss ${best.loss}`);
  trials = scored.map(({ later }) => later);
}
console.log("best:", JSON.stringify(await leader.best.run()));
