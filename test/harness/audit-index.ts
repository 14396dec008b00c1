import { deepStrictEqual, ok } from "node:assert";
import type { Redis } from "ioredis";
import { unpack } from "msgpackr";

type IndexedRow = { key: string; head: string; state: number; chapter: number; extra: { heirs?: boolean } };

/** Every task is in its chapter and counted there, and nothing is kept for tasks that have gone. */
export async function auditIndex(redis: Redis, prefix: string, tasks: IndexedRow[]): Promise<void> {
  const index = new Map(Object.entries(await redis.hgetallBuffer(`${prefix}index`)).map(([k, v]) => [k, unpack(v)]));
  const open = index.get("open");
  const closed = await redis.zrange(`${prefix}chapters`, "0", "-1");
  const byChapter = new Map<number, IndexedRow[]>();
  for (const row of tasks) (byChapter.get(row.chapter) ?? byChapter.set(row.chapter, []).get(row.chapter)!).push(row);
  for (const chapter of [...closed.map((number) => index.get(number)), ...(open ? [open] : [])]) {
    const rows = byChapter.get(chapter.number) ?? [];
    byChapter.delete(chapter.number);
    const counts = [1, 2, 4, 8, 16, 32].map((state) => rows.filter((row) => row.state === state).length);
    deepStrictEqual(chapter.counts, counts, `chapter ${chapter.number} has the wrong counts`);
    ok(chapter === open || rows.length * 8 > chapter.entries, `chapter ${chapter.number} was never compacted`);
    const part = (name: string): string =>
      index.get(`${chapter.number}:${name}`) ??
      Array.from({ length: chapter.blocks }, (_, at) => index.get(`block:${at + 1}`)[name]).join("");
    const heads = part("heads").match(/.{8}/g) ?? [];
    const ids = new Set((part("keys").match(/.{32}/g) ?? []).map((key, at) => heads[at] + key));
    for (const row of rows) ok(ids.has(row.head + row.key), `row ${row.key} is not in its chapter`);
  }
  deepStrictEqual([...byChapter.keys()], [], "rows name chapters that do not exist");
  const numbered = new Set([...index.keys()].flatMap((field) => field.match(/^\d+/) ?? []));
  deepStrictEqual(numbered, new Set(closed), "parts of a chapter have outlived it");
  const withHeirs = new Set(tasks.flatMap((row) => (row.extra.heirs ? [`${prefix}heirs:${row.key}`] : [])));
  for (const list of await redis.keys(`${prefix}heirs:*`)) ok(withHeirs.has(list), `${list} has leaked`);
}
