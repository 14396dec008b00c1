import fc from "fast-check";
import { expect, test } from "vitest";
import { KeyIndex } from "../../../core/dataflow/key-index.js";
import { compareIds, hashKey, keyId } from "../../../core/dataflow/keys.js";
import { copyOf } from "../../../sdk/dataflow/scratch.js";

const SEEDED = { seed: 3, numRuns: 500 };
const compare = (a, b) => compareIds(keyId(a), keyId(b));

test("hashes never change, since checkpoints depend on them", () => {
  expect(["", "word", 42, null, [1, "a"], { a: 1n }].map((key) => hashKey(keyId(key)))).toMatchInlineSnapshot(`
    [
      2872998923,
      3956802879,
      1916692957,
      547729615,
      2501629411,
      2822949976,
    ]
  `);
});

test("a key is the same after it has crossed an edge", () => {
  const any = fc.anything({ withBigInt: true, withDate: true, withMap: true, withSet: true, withTypedArray: true });
  fc.assert(
    fc.property(any, (key) => keyId(copyOf(key, () => null)) === keyId(key)),
    SEEDED,
  );
});

test("equal contents are one key, and look-alikes are not", () => {
  for (const [a, b] of [
    [0, -0],
    [[Number.NaN], [0 / 0]],
    [
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ],
    [new Set([1, 2]), new Set([2, 1])],
    [Buffer.from("a"), Uint8Array.of(97)],
  ]) {
    expect([compare(a, b), hashKey(keyId(a))]).toEqual([0, hashKey(keyId(b))]);
  }
  const distinct = [
    ...[1, "1", 1n, true, "true", null, "null", undefined, Number.NaN, "", [], {}, [[]], [1], ["1"], new Date(1)],
    ...[
      ["a", "b"],
      ["ab"],
      ["a\0\0bb"],
      [["a"], "b"],
      { a: "b" },
      new Map([["a", "b"]]),
      Int8Array.of(1),
      Buffer.of(1),
    ],
    ...[keyId(null), "__proto__", JSON.parse('{"__proto__":1}')],
  ];
  expect(new Set(distinct.map(keyId)).size).toBe(distinct.length);
});

test("keys of one kind sort in their natural order, alone and inside arrays", () => {
  const text = fc.string({ unit: fc.constantFrom("\0", "\x01", "a", "b", "\uffff"), maxLength: 4 });
  for (const kind of [fc.double({ noNaN: true }), text, fc.bigInt(), fc.date({ noInvalidDate: true })]) {
    const property = fc.property(kind, kind, (a, b) => {
      const natural = a < b ? -1 : a > b ? 1 : 0;
      expect([compare(a, b), compare([a, 2], [b, 1]), compare([a], [a, b])]).toEqual([natural, natural || 1, -1]);
    });
    fc.assert(property, SEEDED);
  }
});

test("consecutive keys spread evenly", () => {
  const counts = Array(8).fill(0);
  for (let key = 0; key < 8000; key++) counts[hashKey(key * 8) % 8]++;
  expect(Math.min(...counts)).toBeGreaterThan(900);
});

test("what has no contents to compare is refused", () => {
  const loop = [];
  loop.push(loop);
  expect(() => keyId(() => 1)).toThrow("it is a function");
  expect(() => keyId([new URL("a:b")])).toThrow("instance of URL");
  expect(() => keyId(loop)).toThrow("contains itself");
});

test("the index numbers IDs as a Map would", () => {
  const text = fc.string({ unit: fc.constantFrom("\0", "\x01", "a", "\xff", "\u0100", "\u0161"), maxLength: 10 });
  const ids = fc.array(fc.oneof(text, fc.double({ noNaN: true }), fc.constantFrom(0, -0, 97 * Number.MIN_VALUE)), {
    size: "large",
  });
  const property = fc.property(ids, (drawn) => {
    const index = new KeyIndex();
    const plain = [...new Set(drawn)];
    expect([...drawn, ...drawn].map((id) => index.numberOf(id))).toEqual(
      [...drawn, ...drawn].map((id) => plain.indexOf(id)),
    );
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});
