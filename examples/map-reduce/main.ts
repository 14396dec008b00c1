// Finds the commonest words in the TypeScript files of some folders: a task for each file, then a tree of merges.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Ref } from "taskfleet";
import { type Counts, commonest, countWords, merge } from "./tasks.js";

const folders = process.argv.length > 2 ? process.argv.slice(2) : ["cli", "core", "sdk", "services", "workers"];
const files = folders.flatMap((folder) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".ts"))
    .map((name) => join(folder, name)),
);

/** A Ref stands for its value, so the whole tree is submitted before any of it has run. */
function reduce(parts: Ref<Counts>[]): Ref<Counts> {
  if (parts.length <= 8) return merge.remote(parts);
  const half = parts.length >> 1;
  return merge.remote([reduce(parts.slice(0, half)), reduce(parts.slice(half))]);
}

const started = performance.now();
const counts = files.map((file) => countWords.remote(readFileSync(file, "utf8")));
const top = await commonest.run(reduce(counts), 10);

console.log(
  `\nThe commonest words in ${files.length} files, found in ${Math.round(performance.now() - started)} ms:\n`,
);
for (const [word, count] of top) console.log(`${String(count).padStart(8)}  ${word}`);
