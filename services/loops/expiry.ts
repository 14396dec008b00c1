import type { Loop } from "./loop.js";

const ROWS_PER_PAGE = 1000;
/** The task table is passed over this many times in one retention period, so a result outstays it by a tenth at most. */
const PASSES = 10;

/** Expires what has ended longer ago than the retention. It scans slowly, which costs a task nothing. */
export const expiry: Loop = ({ store, retentionMs }) => {
  let position = { cursor: "0", profileCursor: "0" };
  return async () => {
    const { rows, ...next } = await store.run("sweep", { ...position, retentionMs });
    position = next;
    const pages = Math.max(1, rows / ROWS_PER_PAGE);
    return Math.max(pages > 1 ? 5 : 100, Math.min(retentionMs / PASSES / pages, 60_000));
  };
};
