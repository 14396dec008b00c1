import { get, put, type Ref, task } from "taskfleet";
import type { Workload } from "../round.js";
import { digestOf, type Stamp, stamp } from "../stamp.js";
import { quick, slow, TIRELESS } from "./graph.js";

const childrenOf = (label: string) => ["a", "b", "c"].map((name) => `${label}/${name}`);

/** Waits for its children, or at the last level returns a Ref to a task that reads a put of its own. */
const parent = task("parent", TIRELESS, async (label: string, depth: number): Promise<Stamp | Ref<Stamp>> => {
  if (depth === 0) return slow.remote(label, [await put(stamp("put", [], "put"))], 20);
  const children = childrenOf(label).map((child) => parent.remote(child, depth - 1) as Ref<Stamp>);
  const values = await get(children);
  // This last child reads the children's results for itself, so the two views must agree.
  const witness = await quick.run(label, children);
  return { ...witness, saw: [...witness.saw, ...stamp(label, values).saw] };
});

function expectedOf(label: string, depth: number): { digest: string } {
  const inputs = depth === 0 ? [stamp("put")] : childrenOf(label).map((child) => expectedOf(child, depth - 1));
  return { digest: digestOf(label, inputs) };
}

/** Tasks that submit tasks, whose retries must find the children of earlier attempts. */
export const family: Workload = (round) => {
  for (let count = 0; count < 2; count++) {
    const [label, depth] = [round.label(), round.dice.below(3)];
    round.expect(parent.remote(label, depth) as Ref<Stamp>, { label, ...expectedOf(label, depth) });
  }
};
