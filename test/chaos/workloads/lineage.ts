import { rmSync } from "node:fs";
import { join } from "node:path";
import { task, wait } from "taskfleet";
import type { Workload } from "../round.js";
import { digestOf, type Stamp, stamp } from "../stamp.js";
import { TIRELESS } from "./graph.js";

/** Without a nonce, because only a task that gives the same bytes again can be rebuilt. */
const steady = task("steady", TIRELESS, (label: string, inputs: Stamp[]) => {
  return { ...stamp(label, inputs, "steady"), padding: Buffer.alloc(70_000) };
});

/** A chain of large results that all vanish from the blob store before anybody has read them. */
export const lineage: Workload = async (round) => {
  const [first, second] = [round.label(), round.label()];
  const a = steady.remote(first, []);
  const b = steady.remote(second, [a]);
  await wait([b]);
  const { store, blobs } = round.fleet;
  for (const text of await store.hmget("tf:{default}:values", a.id.slice(8), b.id.slice(8))) {
    rmSync(join(blobs, "default", text!.slice(1, 33)));
  }
  const digest = digestOf(first, []);
  round.expect(b, { label: second, digest: digestOf(second, [{ digest }]) });
  round.expect(a, { label: first, digest });
};
