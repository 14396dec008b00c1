// Multiplies two random matrices on the fleet, and checks the product against the plain algorithm.
//   taskfleet dev examples/strassen/index.ts
//   node dist/examples/strassen/main.js [SIDE]
import { times } from "./index.js";
import { strassen } from "./strassen.js";

const side = Number(process.argv[2] ?? 512);
if (!(side >= 2 && side <= 4096 && side % 2 === 0)) {
  console.error("SIDE must be an even number from 2 to 4096.");
  process.exit(1);
}
const random = () => Float64Array.from({ length: side * side }, () => Math.random() - 0.5);
const [a, b] = [random(), random()];

const { steps, run } = strassen(a, b, "OPT_COMM");
const { calls, edges, levels } = await steps.plan();
console.log(
  `${calls.length} calls, ${edges.length} edges, levels of ${levels.map((level) => level.length).join(", ")}`,
);

const start = performance.now();
const product = await run();
console.log(`${side} × ${side} in ${Math.round(performance.now() - start)} ms`);
const error = times.local(a, b).reduce((most, value, at) => Math.max(most, Math.abs(value - (product[at] ?? 0))), 0);
console.log(`largest difference from the plain product: ${error.toExponential(1)}`);
