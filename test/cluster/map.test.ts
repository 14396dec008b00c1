import { readFileSync, writeFileSync } from "node:fs";
import { remote } from "taskfleet";
import { expect, test } from "vitest";
import { same, square, sumOfSquares, visit } from "../fixtures/outputs.js";
import { sharedFleet } from "../harness/fleet.js";
import { CLI, Program } from "../harness/processes.js";

const fleet = sharedFleet({ entry: "test/fixtures/outputs.ts" });
const numbers = (total) => [...Array(total).keys()];
const linesOf = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map(Number)
    .sort((a, b) => a - b);

async function all(results) {
  const seen = [];
  for await (const result of results) seen.push(result);
  return seen;
}

test("results come in order if asked, from any iterable, and inside a task too", async () => {
  const expected = numbers(3000).map((index) => ({ index, value: index }));
  expect(await all(same.map(numbers(3000), { ordered: true }))).toEqual(expected);
  expect(await all(same.map([]))).toEqual([]);
  expect(await sumOfSquares.run(10)).toBe(285);
  const [{ value }] = await all(same.map(new Set([Buffer.alloc(2_000_000, 3)])));
  expect(value.equals(Buffer.alloc(2_000_000, 3))).toBe(true);
});

test("results come as they finish, also while the input is waiting", async () => {
  const [log, gate] = [fleet.path("finish"), fleet.path("finish-gate")];
  const { promise: firstResult, resolve } = withResolvers();
  async function* items() {
    yield* [
      { n: 0, log, gate },
      { n: 1, log },
    ];
    await firstResult;
    writeFileSync(gate, "");
  }
  const order = [];
  for await (const { index } of visit.map(items())) resolve(order.push(index));
  expect(order).toEqual([1, 0]);
});

test("it reads no further than its window, and leaving the loop stops an endless input", async () => {
  let [read, closed] = [0, false];
  function* endless() {
    try {
      for (;;) yield read++;
    } finally {
      closed = true;
    }
  }
  let yielded = 0;
  for await (const _ of same.map(endless(), { window: 50 })) {
    expect(read - yielded++).toBeLessThanOrEqual(51);
    if (yielded === 500) break;
  }
  expect(closed).toBe(true);
});

test("a failure is thrown, or is a value if asked", async () => {
  await expect(all(square.map(numbers(20)))).rejects.toThrow("unlucky");
  const results = await all(square.map([12, 13, () => 14, 15], { settled: true, ordered: true }));
  expect(results.map(({ value, error }) => value ?? error.reason)).toEqual([
    144,
    "TASK_FAILED",
    "UNENCODABLE_VALUE",
    225,
  ]);
  await expect(all(remote("sqare").map([1], { settled: true }))).rejects.toThrow('Did you mean "square"?');
  await expect(all(square.map(5))).rejects.toThrow("takes an array");
});

test("with a key, a second run repeats no call", async () => {
  const log = fleet.path("resumed");
  const items = numbers(300).map((n) => ({ n, log }));
  for await (const { index } of visit.map(items, { key: "again", window: 40, ordered: true })) if (index === 100) break;
  fleet.connect();
  expect((await all(visit.map(items, { key: "again", ordered: true }))).map(({ value }) => value)).toEqual(
    numbers(300),
  );
  expect(linesOf(log)).toEqual(numbers(300));
  await expect(all(visit.map(items.slice(1), { key: "again" }))).rejects.toThrow("other arguments");
});

test("the command maps a file of JSON Lines, however it was saved, and a bad line starts nothing", async () => {
  const [file, log] = [fleet.path("input.jsonl"), fleet.path("started")];
  writeFileSync(file, "\ufeff2\r\n\r\n13\r\n 4");
  const { code, stdout } = await fleet.command(["map", "square", file, "--keep-going"]);
  expect(code).toBe(1);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { index: 0, value: 4 },
    { index: 1, error: { reason: "TASK_FAILED" } },
    { index: 2, value: 16 },
  ]);
  expect((await fleet.command(["map", "square", file])).stderr).toMatch(/Line 3: .*unlucky/);

  writeFileSync(file, `${JSON.stringify({ n: 1, log })}\n{oops\n`);
  expect((await fleet.command(["map", "visit", file])).stderr).toContain("line 2: it is not one JSON value");
  writeFileSync(file, `${JSON.stringify({ n: 1, log })}\n{"n":9007199254740993}\n`);
  expect((await fleet.command(["map", "visit", file])).stderr).toContain('line 2: "9007199254740993" has more digits');
  expect(() => readFileSync(log)).toThrow("ENOENT");
});

test.runIf(process.platform === "linux")("on a terminal the command draws a bar, apart from its results", async () => {
  const [input, output] = [fleet.path("bar.jsonl"), fleet.path("bar.out")];
  writeFileSync(input, "2\n3\n");
  const command = `"${process.execPath}" "${CLI}" map square "${input}" --address ${fleet.address} > "${output}"`;
  const terminal = new Program(["--quiet", "--return", "--command", command, "/dev/null"], { executable: "script" });
  await terminal.line(/[12]\/2 lines/);
  await expect.poll(() => readFileSync(output, "utf8")).toBe('{"index":0,"value":4}\n{"index":1,"value":9}\n');
});

function withResolvers() {
  let resolve;
  return { promise: new Promise((done) => (resolve = done)), resolve };
}
