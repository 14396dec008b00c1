import { PRESSURE } from "../store/memory.js";
import type { Loop } from "./loop.js";

const ROUND_MS = 200;
/** Released tasks that a namespace remembers while memory is plentiful. */
const HISTORY_ROWS = 1_000_000;

/** Erases released history, oldest first, when there is too much of it or Redis is filling up. */
export const history: Loop =
  ({ store }) =>
  async () => {
    const { memory } = store.shard;
    await memory.refresh();
    const short = memory.usedBytes > memory.ceilingBytes * PRESSURE.trimHistory;
    const erased = await store.run("trim", { keep: short ? 0 : HISTORY_ROWS });
    if (erased > 0) return 0;
    return memory.usedBytes > memory.ceilingBytes * 0.05 ? ROUND_MS : 5 * ROUND_MS;
  };
