// Requests made from the proto alone. Most fields get a likely value, so that a request gets past the first check and
// its one or two hostile fields reach the code behind it.
import fc from "fast-check";
import protobuf, { type Field, type Type } from "protobufjs";
import { xorshift128plus } from "pure-rand/generator/xorshift128plus";

const HOSTILE_TEXT = [
  ...[
    "",
    " ",
    "\0",
    "a\r\nb",
    "\ud800",
    "💥",
    "__proto__",
    "constructor",
    "toString",
    "*",
    "{x}",
    "a:b",
    "a,b",
    "%s%d",
  ],
  ...["../../x", "-1", "0", "1e999", "NaN", "0-0", "9".repeat(30), "null", "[", '{"__proto__":{"a":1}}', "\u001b[2J"],
  ...["0".repeat(40), "f".repeat(40), "F".repeat(40), "f".repeat(39), "0".repeat(8), "f".repeat(32), "f".repeat(64)],
  ...["x".repeat(257), "é".repeat(70_000), "[".repeat(5000) + "]".repeat(5000)],
];
const HOSTILE_BYTES = [
  "",
  "ff",
  "9f",
  "5bffffffffffffffff",
  "c0f6",
  "d81d05",
  "a1f6f6",
  "81".repeat(5000),
  "00".repeat(70_000),
];
const HOSTILE_INTEGERS = [-2, -1, 0, 255, 10_000, 10_001, 2 ** 24, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1, 2 ** 53, 2 ** 63];
const HOSTILE_FRACTIONS = [Number.NaN, Number.POSITIVE_INFINITY, -1, -0, 1e-300, 1e300, 0.1, 1e9];

const hex = (text: string) => Buffer.from(text, "hex");

/** By a field's name. */
const LIKELY_TEXT: [RegExp, string[]][] = [
  [/^function$/, ["count", "first", "first", "pair", "fails"]],
  [/^className$/, ["box"]],
  [/^(json|scalar)$/, ["1", '"a"', "[null,2]", '{"a":null}']],
  [/^path$/, ["0", "a"]],
  [/^resources$/, ["cpu"]],
  [/^(name|names|input|output|inout|key)$/, ["a", "b", "c"]],
];

export class MalformedRequests {
  private readonly random: fc.Random;
  /** What replies have held: strings by their field's name, and the latest IDs. */
  private readonly seen = new Map<string, unknown[]>();
  private hostility = 0;

  constructor(
    seed: number,
    private readonly keptOut: ReadonlySet<unknown>,
  ) {
    this.random = new fc.Random(xorshift128plus(seed));
  }

  request(type: Type): Buffer {
    this.hostility = this.pick([0, 0.05, 0.1, 0.2, 0.6]);
    const bytes = Buffer.from(type.encode(this.message(type, 0)).finish());
    if (!this.chance(0.08)) return bytes;
    const at = this.random.nextInt(0, bytes.length);
    const noise = Buffer.from(Array.from({ length: this.random.nextInt(0, 6) }, () => this.random.nextInt(0, 255)));
    return Buffer.concat([bytes.subarray(0, at), noise, bytes.subarray(this.pick([at, at + 1, bytes.length]))]);
  }

  /** Later requests then name what really exists. */
  learn(reply: unknown, name = ""): void {
    if (this.keptOut.has(reply) || Buffer.isBuffer(reply)) return;
    if (name === "blob") this.remember("Blob", reply);
    if (typeof reply === "string") this.remember(/^[0-9a-f]{40}$/.test(reply) ? `ID ${name}` : name, reply);
    if (typeof reply === "string" && /^[0-9a-f]{40}$/.test(reply)) this.remember("ID", reply);
    else if (Array.isArray(reply)) for (const item of reply.slice(0, 3)) this.learn(item, name);
    else if (typeof reply === "object") for (const [key, value] of Object.entries(reply!)) this.learn(value, key);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.random.nextInt(0, choices.length - 1)]!;
  }

  private remember(kind: string, value: unknown): void {
    this.seen.set(kind, [value, ...(this.seen.get(kind) ?? []).slice(0, 30)]);
  }

  private chance(share: number): boolean {
    return this.random.nextDouble() < share;
  }

  private message(type: Type, depth: number): Record<string, unknown> {
    const known = this.seen.get(type.name);
    if (known && !this.chance(this.hostility)) return type.fromObject(this.pick(known) as object) as never;
    const unions = type.oneofsArray.filter(({ fieldsArray }) => fieldsArray.length > 1);
    const chosen = unions.map(({ fieldsArray }) => (this.chance(0.5) ? fieldsArray[0] : this.pick(fieldsArray)));
    const fields = type.fieldsArray.filter((field) => {
      if (depth > 6) return false;
      if (this.chance(this.hostility / 2)) return this.chance(0.5);
      if (field.partOf && unions.includes(field.partOf)) return chosen.includes(field);
      const isNeeded = /^(function|className|tasks|args|value|calls|variables)$/.test(field.name);
      return isNeeded || this.chance(depth === 0 ? 0.75 : field.name === "name" ? 0.6 : 0.15);
    });
    return Object.fromEntries(fields.map((field) => [field.name, this.field(field, depth)]));
  }

  private field(field: Field, depth: number): unknown {
    if (!field.map && !field.repeated) return this.value(field, depth);
    const items = Array.from({ length: this.pick([0, 1, 1, 1, 2, 3]) }, () => this.value(field, depth));
    if (field.repeated) return this.chance(this.hostility) ? [...items, ...items] : items;
    return Object.fromEntries(items.map((item) => [this.text(field.name), item]));
  }

  private value({ name, type, resolvedType }: Field, depth: number): unknown {
    if (resolvedType instanceof protobuf.Type) return this.message(resolvedType, depth + 1);
    if (type === "string") return this.text(name);
    if (type === "bool") return this.chance(0.5);
    const hostile = this.chance(this.hostility);
    if (resolvedType) return this.pick(hostile ? [-1, 99] : Object.values(resolvedType.values));
    if (type === "bytes") return hex(this.pick(hostile ? HOSTILE_BYTES : ["01", "82f602", "a16161f6"]));
    if (!hostile) return this.pick([0, 1, 1, 2]);
    return this.pick(type === "double" || type === "float" ? HOSTILE_FRACTIONS : HOSTILE_INTEGERS);
  }

  private text(name: string): string {
    if (this.chance(this.hostility)) return this.pick(HOSTILE_TEXT);
    const likely = LIKELY_TEXT.find(([pattern]) => pattern.test(name))?.[1];
    if (likely) return this.pick(likely);
    if (/^(parent|owner)Id$/.test(name)) return this.random.nextInt(1, 500).toString(16).padStart(40, "a");
    const sameName = this.seen.get(`ID ${name}`) ?? this.seen.get(name);
    const anyId = /^(ids?|holds|get|wait|forget|free)$|Ids?$/.test(name) ? this.seen.get("ID") : undefined;
    return this.pick((this.chance(0.7) ? sameName : undefined) ?? anyId ?? sameName ?? [""]) as string;
  }
}
