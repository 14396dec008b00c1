import { hashKey, type KeyId, mix } from "./keys.js";

/** A cell is three integers: the ID's number and kind, then 64 bits that are the ID or, for a long one, its hash. */
const CELL = 3;
const NUMBER = 1;
const SHORT = 2;
const LONG = 3;
/** Differs between processes, so that no input can be written to collide. It does not affect any order. */
const SEED = (Math.random() * 2 ** 32) | 0;

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

/**
 * Numbers IDs in order of first arrival, as a Map from ID to index would, in under half the time for words. V8 hashes
 * each new string in C++ and follows pointers to compare it; here a number or a short string is compared in its cell.
 */
export class KeyIndex {
  readonly ids: KeyId[] = [];
  private cells = new Int32Array(8 * CELL);
  private mask = 7;

  /** An ID that is new gets the next number. */
  numberOf(id: KeyId): number {
    let kind = NUMBER;
    let low = 0;
    let high = 0;
    if (typeof id === "number") {
      double[0] = id + 0;
      low = halves[0] as number;
      high = halves[1] as number;
    } else {
      // Up to eight characters from 1 to 255 pack exactly.
      let unpackable = id.length > 8 ? 1 : 0;
      for (let at = 0; at < id.length && at < 8; at++) {
        const code = id.charCodeAt(at);
        unpackable |= (code | (code - 1)) >> 8;
        high = (high << 8) | (low >>> 24);
        low = (low << 8) | code;
      }
      kind = unpackable ? LONG : SHORT;
      if (unpackable) low = hashKey(id, SEED) | 0;
    }
    const { cells, mask } = this;
    for (let cell = homeOf(low, high) & mask; ; cell = (cell + 1) & mask) {
      const at = cell * CELL;
      const head = cells[at] as number;
      if (head === 0) return this.insert(at, id, kind, low, high);
      const same = cells[at + 1] === low && cells[at + 2] === high && (head & 3) === kind;
      if (same && (kind !== LONG || this.ids[head >> 2] === id)) return head >> 2;
    }
  }

  private insert(at: number, id: KeyId, kind: number, low: number, high: number): number {
    const number = this.ids.push(id) - 1;
    fill(this.cells, at, (number << 2) | kind, low, high);
    if (number * 3 > this.mask * 2) this.grow();
    return number;
  }

  private grow(): void {
    const old = this.cells;
    this.cells = new Int32Array(old.length * 2);
    this.mask = this.mask * 2 + 1;
    for (let from = 0; from < old.length; from += CELL) {
      if (old[from] === 0) continue;
      const [low, high] = [old[from + 1] as number, old[from + 2] as number];
      let cell = homeOf(low, high) & this.mask;
      while (this.cells[cell * CELL] !== 0) cell = (cell + 1) & this.mask;
      fill(this.cells, cell * CELL, old[from] as number, low, high);
    }
  }
}

function homeOf(low: number, high: number): number {
  return mix(low ^ mix(high ^ SEED));
}

function fill(cells: Int32Array, at: number, head: number, low: number, high: number): void {
  cells[at] = head;
  cells[at + 1] = low;
  cells[at + 2] = high;
}
