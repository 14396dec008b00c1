import { footprint } from "./footprint.js";
import { KeyIndex } from "./key-index.js";
import { compareIds, type KeyId, keyId } from "./keys.js";
import type { Reducer } from "./reducers.js";

/** A key with some or all of its values. */
export interface Group {
  id: KeyId;
  key: unknown;
  values: unknown[];
}

const ENTRY_BYTES = 96;

/** Values by key, in memory. With a reducer each key has one value; without, all of them in order of arrival. */
export class KeyTable {
  /** About how much memory the table takes. */
  bytes = 0;
  private readonly index = new KeyIndex();
  private readonly keys: unknown[] = [];
  private readonly values: unknown[] = [];
  private readonly reduce: Reducer | undefined;

  constructor(reduce: Reducer | undefined) {
    this.reduce = reduce;
  }

  add(key: unknown, value: unknown): void {
    const id = keyId(key);
    const slot = this.index.numberOf(id);
    if (slot === this.keys.length) {
      this.keys.push(key);
      this.values.push(this.reduce ? value : [value]);
      this.bytes += ENTRY_BYTES + footprint(key) + (id === key ? 0 : footprint(id)) + footprint(value);
    } else if (this.reduce) {
      const combined = this.reduce(this.values[slot], value);
      this.values[slot] = combined;
      // What is not a number may have grown by all that went into it.
      if (typeof combined !== "number") this.bytes += footprint(value);
    } else {
      (this.values[slot] as unknown[]).push(value);
      this.bytes += 8 + footprint(value);
    }
  }

  /** Each key once: sorted, or else in order of first arrival. */
  *groups(sorted = false): Generator<Group> {
    const { ids } = this.index;
    const inOrder = (a: number, b: number) => compareIds(ids[a] as KeyId, ids[b] as KeyId);
    for (const slot of sorted ? [...ids.keys()].sort(inOrder) : ids.keys()) {
      const value = this.values[slot];
      yield { id: ids[slot] as KeyId, key: this.keys[slot], values: this.reduce ? [value] : (value as unknown[]) };
    }
  }
}
