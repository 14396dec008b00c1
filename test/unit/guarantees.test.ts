import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../harness/processes.js";

test("every test that docs/guarantees.md names exists, and every promise names one", () => {
  const files = readdirSync(join(ROOT, "test"), { recursive: true, encoding: "utf8" });
  const sources = files
    .filter((file) => file.endsWith(".test.ts"))
    .map((file) => readFileSync(join(ROOT, "test", file), "utf8"));
  const promises = readFileSync(join(ROOT, "docs/guarantees.md"), "utf8").split(/^## /m).slice(1);
  expect(promises.length).toBeGreaterThan(0);
  for (const promise of promises) {
    const titles = [...promise.matchAll(/^- `(.+)`$/gm)].map((match) => match[1]);
    expect(titles, promise.split("\n")[0]).not.toEqual([]);
    expect(titles.filter((title) => !sources.some((source) => source.includes(`"${title}",`)))).toEqual([]);
  }
});
