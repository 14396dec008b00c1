import { types } from "node:util";
import { FleetError, quote } from "../errors.js";
import { cborg } from "./cborg.js";
import { type Handle, handleOf } from "./handle.js";
import { classOf, defineField, hasNamedProperties, isPlainObject, MAX_DEPTH } from "./shapes.js";
import type { Slot } from "./slots.js";
import { ERROR_CLASSES, TAG, TYPED_ARRAY_TAGS } from "./tags.js";

/** A key, an index, or a place in a Map or Set as it is shown in messages. */
type Step = string | number | { shown: string; index: number };

/** One walk over one value: copies it into what CBOR can say, takes out its handles, and refuses the rest. */
export class Lowering {
  /** Whether JSON carries the copy exactly. */
  isJson = true;
  readonly slots: Slot[] = [];
  readonly holds = new Set<string>();
  private readonly path: Step[] = [];
  private readonly ancestors: object[] = [];
  private readonly label: string;
  private readonly takesSlots: boolean;

  constructor(label: string, takesSlots: boolean) {
    this.label = label;
    this.takesSlots = takesSlots;
  }

  lower(value: unknown): unknown {
    switch (typeof value) {
      case "boolean":
        return value;
      case "string":
        return this.text(value);
      case "number":
        if (!Number.isFinite(value) || Object.is(value, -0)) this.isJson = false;
        return value;
      case "undefined":
        this.isJson = false;
        return value;
      case "bigint": {
        const hex = (value < 0n ? -1n - value : value).toString(16);
        const magnitude = Buffer.from(hex.length % 2 === 0 ? hex : `0${hex}`, "hex");
        return this.tagged(value < 0n ? TAG.negativeBigint : TAG.bigint, magnitude);
      }
      case "object":
        return value === null ? null : this.object(value);
      default:
        throw this.refusal(`it is a ${typeof value}`);
    }
  }

  /** CBOR text is UTF-8, which has no form for half a surrogate pair. */
  private text(value: string): unknown {
    return value.isWellFormed() ? value : this.named("String", Buffer.from(value, "utf16le"));
  }

  private object(value: object): unknown {
    const handle = handleOf(value);
    if (handle) return this.handle(handle);
    if (isPlainObject(value)) return this.inside(value, () => this.record(value));
    if (types.isNativeError(value) || value instanceof Error) return this.inside(value, () => this.error(value));

    const name = classOf(value);
    if (Array.isArray(value) && name === "Array") return this.inside(value, () => this.array(value));
    if (ArrayBuffer.isView(value)) {
      const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
      const tag = TYPED_ARRAY_TAGS.get(name ?? "");
      this.isJson = false;
      if (name === "Buffer") return bytes;
      if (name === "DataView") return this.named(name, bytes);
      if (tag !== undefined) return this.tagged(tag, bytes);
    }
    const lowered = this.builtIn(value, name);
    const [extra] = Object.keys(value);
    if (extra !== undefined) throw this.refusal(`it is a ${name} with a property of its own, ${quote(extra)}`);
    return lowered;
  }

  private builtIn(value: object, name: string | undefined): unknown {
    if (name === "Date" && types.isDate(value)) return this.tagged(TAG.dateSeconds, value.getTime() / 1000);
    if (name === "Map" && types.isMap(value)) return this.inside(value, () => this.map(value));
    if (name === "Set" && types.isSet(value)) return this.inside(value, () => this.set(value));
    if (name === "RegExp" && types.isRegExp(value)) {
      return this.named(name, this.text(value.source), value.flags, Number(value.lastIndex));
    }
    if (name === "ArrayBuffer" && types.isArrayBuffer(value)) {
      if (value.resizable) throw this.refusal("it is a resizable ArrayBuffer. Send a slice() of it");
      return this.named(name, new Uint8Array(value));
    }
    if (types.isPromise(value)) throw this.refusal("it is a promise. Await it first");
    throw this.refusal(`it is an instance of ${name ? `class ${quote(name)}` : "an unnamed class"}. Send plain data`);
  }

  private handle({ kind, id, resolve }: Handle): unknown {
    if (!(resolve && this.takesSlots)) {
      if (kind === "ref") this.holds.add(id);
      return this.named("Handle", kind, id);
    }
    if (!this.ancestors.every((parent) => Array.isArray(parent) || isPlainObject(parent))) {
      throw this.refusal(
        "a Ref inside a Map, a Set or an Error is not replaced by its value. Use an array, or byRef() to pass the Ref itself",
      );
    }
    this.slots.push({ path: this.path.map(String), id });
    return null;
  }

  private array(value: unknown[]): unknown[] {
    const copy: unknown[] = [];
    for (let index = 0; index < value.length; index++) {
      if (!(index in value)) throw this.refusal(`it is an array with a hole at index ${index}. Use Array.from()`);
      copy.push(this.at(index, value[index]));
    }
    if (hasNamedProperties(value)) {
      const extra = quote(Object.keys(value)[value.length] ?? "");
      throw this.refusal(`it is an array with a named property, ${extra}. Use Array.from()`);
    }
    this.refuseSymbolKeys(value);
    return copy;
  }

  private record(value: object): unknown {
    this.refuseSymbolKeys(value);
    const fields = this.fields(value, Object.keys(value));
    return Object.getPrototypeOf(value) === null ? this.named("Object", fields) : fields;
  }

  private fields(value: object, keys: string[]): unknown {
    const source = value as Record<string, unknown>;
    if (!keys.every((key) => key.isWellFormed())) {
      return new Map(keys.map((key) => [this.text(key), this.at(key, source[key])]));
    }
    const copy: Record<string, unknown> = {};
    for (const key of keys) {
      const field = this.at(key, source[key]);
      if (key === "__proto__") defineField(copy, key, field, true);
      else copy[key] = field;
    }
    return copy;
  }

  private map(value: ReadonlyMap<unknown, unknown>): unknown {
    const entries = Array.from(value, ([key, item], index): [unknown, unknown] => [
      this.at({ shown: "keys()", index }, key),
      this.at({ shown: "values()", index }, item),
    ]);
    return this.tagged(TAG.map, new Map(entries));
  }

  private set(value: ReadonlySet<unknown>): unknown {
    const items = Array.from(value, (item, index) => this.at({ shown: "values()", index }, item));
    return this.tagged(TAG.set, items);
  }

  private error(value: Error): unknown {
    const base = ERROR_CLASSES.find((known) => value instanceof known || classOf(value) === known.name) ?? Error;
    const visible = new Set(Object.keys(value));
    const hidden = new Set(Object.getOwnPropertyNames(value));
    // A subclass may keep these on its prototype, which does not travel.
    if (value.name !== base.name) hidden.add("name");
    if (value.message !== "") hidden.add("message");
    for (const key of visible) hidden.delete(key);
    return this.named("Error", base.name, this.fields(value, [...hidden]), this.fields(value, [...visible]));
  }

  private refuseSymbolKeys(value: object): void {
    for (const key of Object.getOwnPropertySymbols(value)) {
      if (Object.prototype.propertyIsEnumerable.call(value, key)) {
        throw this.refusal(`it has a symbol as a key, ${quote(key.toString())}`);
      }
    }
  }

  private at(step: Step, value: unknown): unknown {
    this.path.push(step);
    const lowered = this.lower(value);
    this.path.pop();
    return lowered;
  }

  private inside(container: object, lowerContents: () => unknown): unknown {
    if (this.ancestors.includes(container)) throw this.refusal("it contains itself");
    if (this.ancestors.length === MAX_DEPTH) {
      const where = `${this.label}${this.path.slice(0, 8).map(showStep).join("")}…`;
      throw new FleetError(
        "LIMIT_EXCEEDED",
        `Cannot encode ${where}: it is nested more than ${MAX_DEPTH} levels deep.`,
      );
    }
    this.ancestors.push(container);
    const lowered = lowerContents();
    this.ancestors.pop();
    return lowered;
  }

  private named(...nameAndParts: unknown[]): unknown {
    return this.tagged(TAG.named, nameAndParts);
  }

  private tagged(tag: number, content: unknown): unknown {
    this.isJson = false;
    return new (cborg().Tagged)(tag, content);
  }

  private refusal(why: string): FleetError {
    return new FleetError(
      "UNENCODABLE_VALUE",
      `Cannot encode ${this.label}${this.path.map(showStep).join("")}: ${why}.`,
    );
  }
}

function showStep(step: Step): string {
  if (typeof step === "number") return `[${step}]`;
  if (typeof step === "object") return `.${step.shown}[${step.index}]`;
  return /^[A-Za-z_$][\w$]{0,119}$/.test(step) ? `.${step}` : `[${quote(step)}]`;
}
