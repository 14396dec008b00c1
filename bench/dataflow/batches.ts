import { deepStrictEqual } from "node:assert";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, realpathSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { findCondaProgram } from "../conda-program.js";
import { median } from "../measure.js";
import { gatherOrders, joinOrders, wordCount } from "./graphs.js";
import { writeOrders, writeProse } from "./inputs.js";
import type { Setting } from "./setting.js";

const MB = 1e6;
/** In the source tree: this file runs from dist/. */
const DASK = fileURLToPath(new URL("../../../bench/dataflow/dask_word_count.py", import.meta.url));
const COREUTILS = `tr -s '[:space:]' '\\n' < "$0" | sort -S 25% | uniq -c > "$1"`;

/** Makes the file unless an earlier run left it. */
function input({ inputs }: Setting, name: string, write: (path: string) => unknown): string {
  const path = join(inputs, name);
  if (!existsSync(path)) {
    write(`${path}.draft`);
    renameSync(`${path}.draft`, path);
  }
  return path;
}

export async function countWords(setting: Setting): Promise<string> {
  const bytes = 500 * MB * setting.scale;
  const path = input(setting, `prose-${bytes}.txt`, (draft) => writeProse(draft, bytes));
  const answer = input(setting, `prose-${bytes}.counts`, (draft) =>
    execFileSync("sh", ["-c", COREUTILS, path, draft], { env: { ...process.env, LC_ALL: "C" } }),
  );
  const counts = readFileSync(answer, "utf8").matchAll(/(\d+) (\S+)/g);
  const expected = new Map(Array.from(counts, ([, count, word]) => [word, Number(count)]));

  await wordCount.run(DASK);
  const timesMs: number[] = [];
  while (timesMs.length < setting.rounds) {
    const startedAt = performance.now();
    const pairs = await wordCount.run(path);
    timesMs.push(performance.now() - startedAt);
    deepStrictEqual([pairs.length, new Map(pairs)], [expected.size, expected]);
  }
  const ours = `${bytes / MB} MB in ${seconds(median(timesMs))}, equal to coreutils`;

  const dask = findCondaProgram("dask", "dask");
  if (!dask) return `${ours}. Dask is not installed; to get it from conda-forge, run: .ci/tools dask`;
  const python = join(dirname(realpathSync(dask)), "python3");
  const output = execFileSync(python, [DASK, path, String(setting.rounds)], { encoding: "utf8", maxBuffer: 100 * MB });
  const theirs = JSON.parse(output) as { timesMs: number[]; counts: [string, number][] };
  deepStrictEqual(new Map(theirs.counts), expected);
  const ratio = median(theirs.timesMs) / median(timesMs);
  return `${ours}; Dask ${seconds(median(theirs.timesMs))}, ${ratio.toFixed(2)} times as long`;
}

export const gather = (setting: Setting) => overOrders(setting, gatherOrders.run, (count) => (count * (count - 1)) / 2);
export const joinFiles = (setting: Setting) => overOrders(setting, joinOrders.run, (count) => count - 1);

async function overOrders(
  setting: Setting,
  run: (path: string) => Promise<number[]>,
  expected: (orders: number) => number,
): Promise<string> {
  const bytes = 2048 * MB * setting.scale;
  const path = input(setting, `orders-${bytes}.jsonl`, (draft) => writeOrders(draft, bytes));
  const orders = Number.parseInt(execFileSync("wc", ["-l", path], { encoding: "utf8" }), 10);
  let peak = 0;
  const look = () => {
    peak = Math.max(peak, setting.fleet.executorPeak());
  };
  const looking = setInterval(look, 100);
  const startedAt = performance.now();
  deepStrictEqual(await run(path).finally(() => clearInterval(looking)), [expected(orders)]);
  look();
  const took = seconds(performance.now() - startedAt);
  return `${bytes / MB} MB in ${took}; the largest executor peaked at ${Math.round(peak / MB)} MB`;
}

function seconds(timeMs: number): string {
  return `${(timeMs / 1000).toFixed(1)} s`;
}
