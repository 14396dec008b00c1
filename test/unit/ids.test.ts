import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { functionId, NIL_ID, parseId, putId, returnId, returnIds, returnIndex, rowKey } from "../../core/ids.js";
import { canonicalEncoding, digest, taskId } from "../../core/tasks/identity.js";

const PAGE = readFileSync(new URL("../../docs/ids.md", import.meta.url), "utf8");
const SEEDED = { seed: 20_270_102, numRuns: 500 };

const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const encodingOf = (arg) => ["json", "raw", "cbor"].find((name) => name in arg);
const bytesOf = (arg) =>
  "json" in arg ? Buffer.from(arg.json) : Buffer.from((arg.raw ?? arg.cbor).repeat(arg.times ?? 1), "hex");

/** The grammar of docs/ids.md, sharing no code with the product. */
function encodeFromThePage({ key, parent, counter, function: name, args, after = [], returns = 1 }): string {
  const field = (content) => [new TextEncoder().encode(String(content)).length, ":", content];
  const list = (items, each) => [field(items.length), items.map(each)];
  const source = (arg) => {
    if (arg.objectId) return ["O", field(arg.objectId)];
    const [letter, bytes] = [encodingOf(arg)![0], bytesOf(arg)];
    if (bytes.length > 1024) return ["D", letter, field(sha256(bytes))];
    return ["V", letter, field(arg.json ?? bytes.toString("hex"))];
  };
  const slot = ({ path, objectId }) => [list(path, field), field(objectId)];
  const parts = [
    "tf1",
    key === undefined ? ["P", field(parent), field(counter)] : ["K", field(key)],
    field(sha256(name).slice(0, 40)),
    list(args, (arg) => [source(arg), list(arg.slots ?? [], slot)]),
    list(after, field),
    field(returns),
  ];
  return parts.flat(20).join("");
}

function identityOf({ key, parent, counter, function: name, args, after = [], returns = 1 }) {
  const toArgument = (arg) => ({
    source: arg.objectId ?? { encoding: encodingOf(arg), data: arg.json ?? bytesOf(arg) },
    slots: (arg.slots ?? []).map(({ path, objectId }) => ({ path, id: objectId })),
  });
  const origin = key === undefined ? { parent, counter } : { key };
  return { origin, function: name, args: args.map(toArgument), after, returns };
}

const hex = (limits) => fc.uint8Array(limits).map((bytes) => Buffer.from(bytes).toString("hex"));
const id = hex({ minLength: 20, maxLength: 20 });
// Made of the encoding's own characters, so that a missing length would let two specs meet.
const text = fc.string({ unit: fc.constantFrom(...Array.from("012:VOjé😀")), maxLength: 4 });
const bytes = fc.oneof(hex({ maxLength: 3 }), hex({ minLength: 1023, maxLength: 1026 }));
const slots = fc.array(fc.record({ path: fc.array(text, { maxLength: 3 }), objectId: id }), { maxLength: 2 });
const json = fc.oneof(
  text,
  fc.integer({ min: 509, max: 513 }).map((count) => "é".repeat(count)),
);
const argument = fc.oneof(
  fc.record({ json: json.map((value) => JSON.stringify(value)), slots }),
  fc.record({ raw: bytes, slots }),
  fc.record({ cbor: bytes, slots }),
  fc.record({ objectId: id, slots: fc.constant([]) }),
);
const call = {
  function: text,
  args: fc.array(argument, { maxLength: 4 }),
  after: fc.array(id, { maxLength: 2 }),
  returns: fc.integer({ min: 1, max: 300 }),
};
const spec = fc.oneof(fc.record({ ...call, parent: id, counter: fc.maxSafeNat() }), fc.record({ ...call, key: text }));

/** Every value that differs from this one in one place: a leaf changed, or an item dropped, repeated or moved. */
function* neighbours(value) {
  if (typeof value === "number") yield value === 1 ? 2 : Math.abs(value - 1);
  else if (typeof value === "string")
    yield value === "" ? "00" : `${value[0] === "0" ? 1 : 0}${Array.from(value).slice(1).join("")}`;
  else if (Array.isArray(value)) {
    for (const [at, item] of value.entries()) {
      yield value.toSpliced(at, 1);
      yield value.toSpliced(at, 0, item);
      if (at > 0 && JSON.stringify(item) !== JSON.stringify(value[0])) yield value.with(0, item).with(at, value[0]);
      for (const other of neighbours(item)) yield value.with(at, other);
    }
  } else {
    for (const name in value) for (const other of neighbours(value[name])) yield { ...value, [name]: other };
    if ("raw" in value) yield { cbor: value.raw, slots: value.slots };
    if ("path" in value && value.path.length > 1) yield { ...value, path: [value.path.join("")] };
  }
}

test("the page's tasks have the page's encodings and IDs", () => {
  const vectors = [...PAGE.matchAll(/^spec +(.+)\r?\nencoding +(.+)\r?\nid +(\w+)/gm)];
  expect(vectors).toHaveLength(6);
  for (const [, written, encoding, expected] of vectors) {
    const vector = JSON.parse(written!);
    expect([canonicalEncoding(identityOf(vector)), encodeFromThePage(vector)]).toEqual([encoding, encoding]);
    expect([taskId(identityOf(vector)), sha256(encoding).slice(0, 40)]).toEqual([expected, expected]);
  }
});

test("the page's returns and puts have the page's IDs", () => {
  const task = parseId(PAGE.match(/Of the task `(\w+)`/)![1]!, "The task");
  const rows = [...PAGE.matchAll(/^\| (\d+) +\| `(\w+)` \| `(\w+)` \|/gm)];
  expect(rows).toHaveLength(3);
  for (const [, index, ...ids] of rows)
    expect([returnId(task, Number(index)), putId(task, Number(index))]).toEqual(ids);
});

test("a function's ID is the start of the SHA-256 of its name", () => {
  expect(functionId("abc")).toBe("ba7816bf8f01cfea414140de5dae2223b00361a3");
});

test("any spec is encoded as the page says", () => {
  fc.assert(
    fc.property(spec, (one) => canonicalEncoding(identityOf(one)) === encodeFromThePage(one)),
    SEEDED,
  );
});

test("any one change of a spec changes its ID and its returns' IDs", () => {
  fc.assert(
    fc.property(spec, (one) => {
      const original = taskId(identityOf(one));
      for (const other of neighbours(one)) expect(rowKey(taskId(identityOf(other)))).not.toBe(rowKey(original));
    }),
    { ...SEEDED, numRuns: 200 },
  );
});

test("a long value has the same ID whether it is sent or uploaded", () => {
  const identity = identityOf({ key: "k", function: "f", args: [{ raw: "07", times: 1025 }] });
  const uploaded = { ...identity, args: [{ source: digest(identity.args[0].source), slots: [] }] };
  expect(taskId(uploaded)).toBe(taskId(identity));
});

test("return and put IDs are the task's ID XORed with i + 1 and -(j + 1)", () => {
  const xored = (task, mask) => {
    const result = Buffer.from(task, "hex");
    for (let at = 0; at < 8; at++) result[at] ^= Number((mask >> BigInt(8 * at)) & 255n);
    return result.toString("hex");
  };
  fc.assert(
    fc.property(id, fc.oneof(fc.nat(300), fc.nat()), (task, index) => {
      expect(returnId(task, index)).toBe(xored(task, BigInt(index + 1)));
      expect(putId(task, index)).toBe(xored(task, BigInt(-index - 1)));
      expect(returnIndex(task, returnId(task, index))).toBe(index);
    }),
    SEEDED,
  );
  const puts = Array.from({ length: 1000 }, (_, index) => putId(NIL_ID, index));
  expect(new Set([NIL_ID, ...returnIds(NIL_ID, 1000), ...puts]).size).toBe(2001);
});

test("an ID may be in either letter case, and anything else is refused", () => {
  expect(parseId("F".repeat(40), "It")).toBe(NIL_ID);
  for (const bad of ["", "f".repeat(39), "f".repeat(41), "g".repeat(40), `${NIL_ID}\n`]) {
    expect(() => parseId(bad, "It")).toThrow(/It must be 40 hex digits/);
  }
});
