import assert from "node:assert";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodeValue, encodeValue, fillSlot, HANDLE, sizeOf, toJsonText } from "../../core/values/codec.js";

const SEEDED = { seed: 20261, numRuns: 500 };
const A = "a".repeat(40);
const B = "b".repeat(40);

class FakeHandle {
  constructor(id, resolve = true, kind = "ref") {
    Object.assign(this, { id, resolve, kind });
  }
  get [HANDLE]() {
    return { kind: this.kind, id: this.id, resolve: this.resolve };
  }
}

const revive = (kind, id) => new FakeHandle(id, false, kind);
const encode = (value) => encodeValue(value, "argument 0", true);
const roundTrip = (value) => decodeValue(encode(value).value, revive);
const cbor = (hex) => ({ encoding: "cbor", data: Buffer.from(hex, "hex") });
const nested = (levels, leaf) => (levels === 0 ? leaf : [nested(levels - 1, leaf)]);
const failure = (reason, text = "") => expect.objectContaining({ reason, message: expect.stringContaining(text) });

describe("round trips", () => {
  const anyText = fc.string({ unit: fc.oneof(fc.string({ unit: "binary", maxLength: 1 }), fc.constant("\ud800")) });
  const anything = fc.anything({
    key: fc.oneof(anyText, fc.constantFrom("__proto__", "constructor", "toJSON", "7")),
    values: [anyText, fc.double(), fc.maxSafeInteger(), fc.bigInt(), fc.date({ noInvalidDate: true })].concat(
      fc.constantFrom(null, undefined, true, -0),
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    ),
    withMap: true,
    withSet: true,
    withTypedArray: true,
    withNullPrototype: true,
    maxDepth: 3,
  });

  test("any supported value comes back as it went, with its keys in order", () => {
    const property = fc.property(anything, (value) => {
      const back = roundTrip(value);
      expect(toJsonText(encode(back).value)).toBe(toJsonText(encode(value).value));
      assert.deepStrictEqual(back, value);
    });
    fc.assert(property, SEEDED);
  });

  test("what JSON carries is sent as JSON", () => {
    const property = fc.property(fc.json(), (text) => {
      expect(encode(JSON.parse(text)).value).toEqual({ encoding: "json", data: text });
    });
    fc.assert(property, SEEDED);
  });

  test("a date keeps its millisecond in any year", () => {
    const times = fc.oneof(fc.integer({ min: -8.64e15, max: 8.64e15 }), fc.integer({ min: 4.4e15, max: 4.5e15 }));
    const property = fc.property(times, (time) => roundTrip(new Date(time)).getTime() === time);
    fc.assert(property, { ...SEEDED, numRuns: 5000 });
    expect(roundTrip(new Date(Number.NaN)).getTime()).toBeNaN();
  });

  test.each([
    ["undefined", undefined],
    ["undefined inside", { a: undefined, b: [undefined] }],
    ["odd numbers", [Number.NaN, Infinity, -Infinity, -0, 2 ** 53, 5e-324]],
    ["small and large BigInts", [0n, -1n, 5n, 2n ** 200n, -(2n ** 64n)]],
    ["Buffer beside Uint8Array", [Buffer.from("ab"), Uint8Array.of(1), Buffer.alloc(0), new Uint8Array(0)]],
    ["views of part of a buffer", [new Float64Array([1, 2, 3]).subarray(1), new DataView(new ArrayBuffer(8), 3, 2)]],
    ["64-bit arrays", [BigInt64Array.of(-1n), BigUint64Array.of(1n)]],
    ["an ArrayBuffer", Uint8Array.of(1, 2).buffer],
    ["a RegExp in use", Object.assign(/a\/b/gu, { lastIndex: 2 })],
    ["a byte order mark", [`\ufeff${"a".repeat(100)}`, 1n]],
    ["a hidden toJSON", Object.defineProperty({ a: 1 }, "toJSON", { value: () => "other" })],
    ["200 levels", nested(200, 1n)],
  ])("%s", (_name, value) => assert.deepStrictEqual(roundTrip(value), value));

  test("an error keeps its class, message, stack, cause and fields", () => {
    const error = Object.assign(new TypeError("bad", { cause: new AggregateError([new RangeError("r")]) }), {
      code: 7n,
    });
    const back = roundTrip(error);
    assert.deepStrictEqual(back, error);
    expect(back.stack).toBe(error.stack);
    expect(back.cause).toBeInstanceOf(AggregateError);
    expect(back.cause.errors[0]).toBeInstanceOf(RangeError);
  });

  test("an error of another class keeps its name, on the nearest built-in class", () => {
    class Late extends RangeError {}
    Late.prototype.name = "Late";
    expect(roundTrip(new Late("x"))).toBeInstanceOf(RangeError);
    expect(String(roundTrip(new Late("x")))).toBe("Late: x");
    expect(String(roundTrip(new DOMException("gone", "AbortError")))).toBe("AbortError: gone");
  });

  test("values from another vm context are plain values", () => {
    expect(encode(runInNewContext("({ a: [1] })")).value.data).toBe('{"a":[1]}');
    assert.deepStrictEqual(roundTrip(runInNewContext("new Map([[1, new Date(5)]])")), new Map([[1, new Date(5)]]));
  });

  test("the bytes are standard CBOR, as in RFC 8949's examples", () => {
    const hex = (value) => Buffer.from(encode(value).value.data).toString("hex");
    expect(hex(2n ** 64n)).toBe("c249010000000000000000");
    expect(hex(new Date(1363896240500))).toBe("c1fb41d452d9ec200000");
    expect(hex(-0)).toBe("f98000");
    expect(decodeValue(cbor("bf61610161629f0203ffff"), revive)).toEqual({ a: 1, b: [2, 3] });
  });
});

describe("refusals", () => {
  const cycle = { list: [] };
  cycle.list.push(cycle);
  test.each(
    [
      [{ user: { tags: [1, 2, () => 3] } }, "argument 0.user.tags[2]: it is a function"],
      [{ "a b\n": Symbol("s") }, 'argument 0["a b\\n"]: it is a symbol'],
      [[Promise.resolve()], "argument 0[0]: it is a promise"],
      [cycle, "argument 0.list[0]: it contains itself"],
      [new Map([[1, new URL("http://localhost")]]), 'argument 0.values()[0]: it is an instance of class "URL"'],
      [new (class Stack extends Array {})(), 'class "Stack"'],
      [new (class Pixels extends Uint8Array {})(), 'class "Pixels"'],
      [Object.create({ inherited: 1 }), "an unnamed class"],
      [Object(1), 'class "Number"'],
      [new Array(2 ** 31), "a hole at index 0"],
      ["abc".match(/b/), 'a named property, "index"'],
      [Object.assign(new Set(), { note: 1 }), 'a property of its own, "note"'],
      [{ [Symbol("key")]: 1 }, "a symbol as a key"],
      [new Set([[new FakeHandle(A)]]), "Use an array, or byRef()"],
    ].map(([value, text]) => [text, () => value]),
  )("%s", (text, value) => {
    expect(() => encode(value())).toThrow(failure("UNENCODABLE_VALUE", text));
  });

  test("nesting stops at 200 levels", () => {
    expect(encode(nested(200, 1)).value.encoding).toBe("json");
    expect(() => encode(nested(201, 1))).toThrow(failure("LIMIT_EXCEEDED", "200 levels"));
  });
});

describe("memory", () => {
  test.each([
    ["raw", 64 * 1024, (bytes) => bytes],
    ["cbor", 10, (bytes) => [bytes]],
    ["cbor", 1 << 20, (bytes) => [bytes]],
  ])("%s of %i bytes is shared with neither side", (encoding, size, wrap) => {
    const bytes = Buffer.alloc(size, 1);
    const { value } = encode(wrap(bytes));
    bytes.fill(2);
    encode(wrap(bytes));
    [decodeValue(value, revive)].flat()[0].fill(3);
    expect(value.encoding).toBe(encoding);
    assert.deepStrictEqual(decodeValue(value, revive), wrap(Buffer.alloc(size, 1)));
  });

  test("sizes are in bytes", () => {
    expect([sizeOf(encode("é").value), sizeOf(encode(Buffer.alloc(9)).value)]).toEqual([4, 9]);
  });
});

describe("handles", () => {
  test("Refs become slots, and the rest stays JSON", () => {
    const { value, slots, holds } = encode({ list: [1, new FakeHandle(A)], ["__proto__"]: new FakeHandle(B) });
    expect(value).toEqual({ encoding: "json", data: '{"list":[1,null],"__proto__":null}' });
    expect(holds).toEqual([]);
    const filled = slots.reduce((root, { path, id }) => fillSlot(root, path, { id }), decodeValue(value, revive));
    assert.deepStrictEqual(filled, { list: [1, { id: A }], ["__proto__"]: { id: B } });
  });

  test("a Ref at the top is a slot with an empty path", () => {
    expect(encode({ [HANDLE]: { kind: "ref", id: A, resolve: true } }).slots).toEqual([{ path: [], id: A }]);
    expect(fillSlot(null, [], 5)).toBe(5);
  });

  test("other handles are revived, and Refs among them are held once", () => {
    const value = [new FakeHandle(A), new Set([new FakeHandle(A)]), new FakeHandle(B, false, "actor")];
    const encoded = encodeValue(value, "result", false);
    expect(encoded).toMatchObject({ slots: [], holds: [A] });
    const expected = [revive("ref", A), new Set([revive("ref", A)]), revive("actor", B)];
    assert.deepStrictEqual(decodeValue(encoded.value, revive), expected);
  });

  test.each(["__proto__.x", "constructor.prototype", "list.length", "list.1", "text.0", "bytes.0", "list.0.a"])(
    "a slot at %s is refused",
    (path) => {
      const root = { list: [null], text: "abc", bytes: Buffer.alloc(1) };
      expect(() => fillSlot(root, path.split("."), 1)).toThrow(failure("INVALID_ARGUMENT", "no such place"));
    },
  );
});

describe("the JSON view", () => {
  test.each(
    [
      [Buffer.from("hi"), '"aGk="'],
      [{ a: undefined, b: -0, c: [Number.NaN, -Infinity] }, '{"a":null,"b":-0,"c":["NaN","-Infinity"]}'],
      [
        [new Date(0), new Date(Number.NaN), 10n ** 20n],
        '["1970-01-01T00:00:00.000Z","Invalid Date","100000000000000000000"]',
      ],
      [new Map([[1, new Set(["x"])]]), '[[1,["x"]]]'],
      [[Float32Array.of(1.5), Uint8Array.of(255), new ArrayBuffer(1), /a/g], '[[1.5],"/w==","AA==","/a/g"]'],
      [new TypeError("bad"), '{"name":"TypeError","message":"bad"}'],
      [[new FakeHandle(A, false), new FakeHandle(B, false, "actor")], `[{"ref":"${A}"},{"actor":"${B}"}]`],
    ].map(([value, text]) => [text, value]),
  )("%s", (text, value) => expect(toJsonText(encode(value).value)).toBe(text));

  test("a BigInt too long to print quickly is refused", () => {
    expect(() => toJsonText(encode(1n << (2n ** 21n)).value)).toThrow(failure("NOT_JSON", "BigInt"));
  });
});

describe("malformed input", () => {
  test.each([
    ["nothing", ""],
    ["trailing bytes", "0101"],
    ["an array that claims 4 billion items", "9affffffff"],
    ["bytes that claim 4 GiB", "5affffffff"],
    ["a typed array of a length, not bytes", "d8561affffffff"],
    ["a typed array cut short", "d85643010203"],
    ["endless nesting", "81".repeat(100_000)],
    ["bad UTF-8", "62c328"],
    ["a repeated key", "a2616101616102"],
    ["an unknown tag", "d9ffff01"],
    ["an unknown type", "d81b816146"],
    ["a handle with a short ID", "d81b836648616e646c65637265666161"],
  ])("CBOR with %s is refused", (_name, hex) => {
    expect(() => decodeValue(cbor(hex), revive)).toThrow(failure("INVALID_ARGUMENT", "not valid CBOR"));
  });

  test("broken JSON is refused", () => {
    expect(() => decodeValue({ encoding: "json", data: "{" }, revive)).toThrow(failure("INVALID_ARGUMENT", "JSON"));
  });

  test("damaged CBOR gives JSON or INVALID_ARGUMENT, never another error", () => {
    const sample = [
      new Map([[1n, /a/]]),
      new Date(1),
      Int16Array.of(1),
      revive("ref", A),
      { __proto__: null, a: "\ud800" },
    ];
    const { data } = encode(sample).value;
    const property = fc.property(fc.nat(data.length - 1), fc.nat(255), (index, byte) => {
      try {
        JSON.parse(toJsonText({ encoding: "cbor", data: data.with(index, byte) }));
      } catch (error) {
        expect(error).toEqual(failure("INVALID_ARGUMENT"));
      }
    });
    fc.assert(property, { ...SEEDED, numRuns: 3000 });
  });
});
