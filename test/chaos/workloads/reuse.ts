import type { Workload } from "../round.js";
import { digestOf } from "../stamp.js";
import { quick, slow } from "./graph.js";

/** Equal calls with a key are one task. Equal cached calls may share a value. */
export const reuse: Workload = (round) => {
  for (let count = 0; count < 10; count++) {
    const [keyed, cached] = [round.label(), round.label()];
    for (const copy of [0, 1, 2]) {
      round.expect(quick.options({ key: keyed }).remote(keyed, []), { label: keyed, digest: digestOf(keyed, []) });
      const ref = slow.options({ cache: "2s" }).remote(cached, [], 10);
      round.expect(ref, { label: `${cached}#${copy}`, digest: digestOf(cached, []) });
    }
  }
};
