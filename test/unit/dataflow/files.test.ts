import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { newStore, run } from "./in-process.js";

const folder = mkdtempSync(join(tmpdir(), "tf-"));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name, contents) {
  writeFileSync(join(folder, name), contents);
  return join(folder, name);
}
const lines = (paths, options) => run({}, (flow) => flow.textFile(paths, options).collect());
const records = (path, options) => run({}, (flow) => flow.jsonLines(path, options).collect());

test("byte ranges read every line once, whatever the line ends, the marks and the block size", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\n", "\r", "\r\n"), maxLength: 12 });
  const files = fc.array(fc.tuple(fc.constantFrom("", "\ufeff"), text), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(
    files,
    fc.integer({ min: 1, max: 12 }),
    fc.nat(9),
    async (drawn, parallelism, spare) => {
      const paths = drawn.map((parts, at) => file(`${at}.txt`, parts.join("")));
      const expected = drawn.flatMap(([, body]) => (body ? body.replace(/(\r\n|\r|\n)$/, "").split(/\r\n|\r|\n/) : []));
      const maxLine = Math.max(0, ...expected.map((line) => Buffer.byteLength(line))) + 3 + spare;
      expect(await lines(paths, { parallelism, maxLine })).toEqual(expected);
    },
  );
  return fc.assert(property, { seed: 7, numRuns: 150 });
});

test("a line may be longer than a block, up to the limit", async () => {
  const path = file("long.txt", `a\n${"b".repeat(400_000)}\nc`);
  expect((await lines(path, { parallelism: 3 })).map((line) => line.length)).toEqual([1, 400_000, 1]);
  await expect(lines(path, { maxLine: "100KB" })).rejects.toThrow("line 2: the line is longer than 100KB");
});

test("a stream reads a file from epoch to epoch", async () => {
  const numbers = Array.from({ length: 300 }, (_, n) => String(n));
  const path = file("numbers.txt", numbers.join("\r\n"));
  const options = { mode: "STREAMING", epochSize: 10 };
  expect(await run(options, (flow) => flow.textFile(path, { maxLine: 40 }).collect())).toEqual(numbers);
});

test("JSON Lines as people save them give the same records", async () => {
  const path = file("saved.jsonl", '\ufeff{"a":1}\r\n\r\n  {"__proto__":2} \r\n\ufeff[3]');
  expect(JSON.stringify(await records(path))).toBe('[{"a":1},{"__proto__":2},[3]]');
});

test("a whole number is read with its own digits, or refused", async () => {
  const exact = [2 ** 53, -(2 ** 60), 0.1234567890123456, 'a \\" 12345678901234567891', { " 12345678901234567891": 1 }];
  expect(await records(file("exact.jsonl", exact.map((value) => JSON.stringify(value)).join("\n")))).toEqual(exact);
  for (const line of ["9007199254740993", '{"id":-9007199254740993}', '["\\\\",9007199254740993,""]']) {
    await expect(records(file("ids.jsonl", `1\n${line}`))).rejects.toThrow(/line 2: .*9007199254740993.* more digits/);
  }
});

test("a malformed record names its file and line, in whichever instance it falls", async () => {
  const path = file("bad.jsonl", `${'{"a":1}\r\n\n'.repeat(50)}{"a":\n{"a":2}\n`);
  await expect(records(path, { parallelism: 3 })).rejects.toMatchObject({
    reason: "MALFORMED_RECORD",
    message: expect.stringContaining(
      `Vertex "read", instance 2: "${path}", line 101: "{\\"a\\":" is not one JSON value`,
    ),
  });
  const parse = (value) => value.name.length;
  await expect(records(file("odd.jsonl", '{"name":"a"}\n{}'), { parse })).rejects.toThrow('line 2: "{}" was refused');
});

test("text in another encoding is refused by line, or read when it is named", async () => {
  const latin = file("latin.txt", Buffer.from("plain\ncafé\n", "latin1"));
  await expect(lines(latin)).rejects.toThrow("line 2: it is not UTF-8");
  expect(await lines(latin, { encoding: "latin1" })).toEqual(["plain", "café"]);
  await expect(lines(file("wide.txt", Buffer.from("a\nb\n", "utf16le")))).rejects.toThrow("as UTF-16");
});

test("a missing file is refused before anything runs", async () => {
  const adapt = (host) => ({ ...host, start: () => expect.unreachable() });
  const missing = run({}, (flow) => flow.textFile(join(folder, "none")).collect(), { adapt });
  await expect(missing).rejects.toThrow(/^Vertex "read": Cannot read ".*none": there is no such file/);
});

test("what a sink wrote can be read back as a folder, and is never mixed with an earlier run's", async () => {
  const out = join(folder, "out");
  const write = (count, options) =>
    run({ parallelism: count }, (flow) =>
      flow
        .range(count)
        .map((n) => ({ n }))
        .toJsonLines(out, options),
    );
  await write(3);
  expect(await records(out)).toEqual([{ n: 0 }, { n: 1 }, { n: 2 }]);
  await expect(write(1)).rejects.toThrow("holds the output of an earlier run");
  await write(1, { overwrite: true });
  expect(await records(out)).toEqual([{ n: 0 }]);
});

test("an instance that fails leaves no part file", async () => {
  const out = join(folder, "text");
  mkdirSync(out);
  await expect(run({ parallelism: 1 }, (flow) => flow.array(["a", "b\nc"]).toTextFiles(out))).rejects.toThrow(
    "no line break",
  );
  expect(readdirSync(out)).toEqual([]);
  await run({}, (flow) => flow.array(["a", "", "b"]).toTextFiles(out));
  expect(await lines(out)).toEqual(["a", "", "b"]);
});

test("a stream does not resume in a file that has changed", async () => {
  const store = newStore();
  const path = file("changing.jsonl", "1\n");
  const start = () => run({ mode: "STREAMING", parallelism: 1 }, (flow) => flow.jsonLines(path).collect(), { store });
  await start();
  store.checkpoint.endedBy = null;
  file("changing.jsonl", "0\n1\n");
  await expect(start()).rejects.toThrow("has changed since the stream began");
});

test("a graph can replace neither its own input nor another of its sinks' files", async () => {
  const out = join(folder, "own");
  const twice = (flow) => {
    for (const n of [1, 2]) flow.array([n]).toJsonLines(out);
  };
  await expect(run({ parallelism: 1 }, twice)).rejects.toThrow("Two sinks write to");
  await run({ parallelism: 1 }, (flow) => flow.array([1]).toJsonLines(out));
  for (const input of [out, join(out, readdirSync(out)[0]!)]) {
    const inPlace = (flow) => flow.jsonLines(input).toJsonLines(`${out}/`, { overwrite: true });
    await expect(run({}, inPlace)).rejects.toThrow("would remove this graph's input");
  }
  expect(await records(out)).toEqual([1]);
});
