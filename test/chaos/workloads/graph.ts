import { setTimeout as sleep } from "node:timers/promises";
import { type Ref, task } from "taskfleet";
import type { Workload } from "../round.js";
import { digestOf, type Stamp, stamp } from "../stamp.js";

/** However often its node dies, a task must end well. */
export const TIRELESS = { crashRetries: -1 };

export const quick = task("quick", TIRELESS, (label: string, inputs: Stamp[]) => stamp(label, inputs));

export const slow = task("slow", TIRELESS, async (label: string, inputs: Stamp[], ms: number) => {
  await sleep(ms);
  return stamp(label, inputs);
});

const large = task("large", TIRELESS, (label: string, inputs: Stamp[]) => {
  return { ...stamp(label, inputs), padding: Buffer.alloc(100_000) };
});

/** A random graph: a chain, a stencil or a wide fan, by how far back a task may reach. */
export const graph: Workload = (round) => {
  const { dice } = round;
  const made: { ref: Ref<Stamp>; digest: string }[] = [];
  const reach = dice.pick([1, 8, 400]);
  for (let count = 200 + dice.below(1200); count > 0; count--) {
    const label = round.label();
    const near = made.slice(-reach);
    const inputs = Array.from({ length: Math.min(near.length, dice.below(4)) }, () => dice.pick(near));
    const refs = inputs.map((input) => input.ref);
    const quickOrLarge = dice.oneIn(300) ? large : quick;
    const ref = dice.oneIn(120) ? slow.remote(label, refs, dice.below(300)) : quickOrLarge.remote(label, refs);
    const digest = digestOf(label, inputs);
    made.push({ ref, digest });
    round.expect(ref, { label, digest });
  }
};
