import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { CHUNK_BYTES, LIMITS } from "../../core/limits.js";
import { PRESSURE } from "../../services/store/memory.js";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const UNITS = { "": 1, KiB: 1024, MiB: 2 ** 20, "%": 0.01 };

const documented = new Map(
  read("docs/limits.md")
    .split("\n")
    .flatMap((line) => {
      const [, digits, unit, name] = /^\|[^|]+\| *([\d,]+) ?(KiB|MiB|%|) *\|[^|]*\| *`(.+)` *\|$/.exec(line) ?? [];
      return name ? [[name, Number(digits!.replaceAll(",", "")) * UNITS[unit!]] as const] : [];
    }),
);

const listed = {
  ...LIMITS,
  ...Object.fromEntries(Object.entries(PRESSURE).map(([key, share]) => [`PRESSURE.${key}`, share])),
};

function inCode(name) {
  const [path, constant] = name.split(" ");
  if (!constant) return listed[name];
  const expression = new RegExp(`const ${constant} = (.+);`).exec(read(path))?.[1];
  return expression && runInNewContext(expression, { CHUNK_BYTES });
}

test("docs/limits.md has a row for every limit", () => {
  expect(Object.keys(listed).filter((name) => !documented.has(name))).toEqual([]);
});

test("each row of docs/limits.md has the value that is in the code", () => {
  for (const [name, value] of documented) expect(inCode(name), name).toBeCloseTo(value, 9);
});
