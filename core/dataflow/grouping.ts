import { inBatches } from "./footprint.js";
import { type Group, KeyTable } from "./key-table.js";
import { compareIds, keyId } from "./keys.js";
import type { Reducer } from "./reducers.js";
import type { Workspace } from "./workspace.js";

type Entry = [key: unknown, values: unknown[]];
/** Spilled blocks, sorted by key from first to last. */
type Run = (() => Entry[])[];

/** The most runs that are merged at once. A merge holds one block of each. */
const FAN_IN = 128;

/** Groups any amount of data by key: an external merge sort, which touches the disk only when memory is full. */
export class Grouping {
  private table: KeyTable;
  private runs: Run[] = [];
  private readonly workspace: Workspace;
  private readonly reduce: Reducer | undefined;

  constructor(workspace: Workspace, reduce?: Reducer) {
    this.workspace = workspace;
    this.reduce = reduce;
    this.table = new KeyTable(reduce);
  }

  add(key: unknown, value: unknown): void {
    this.table.add(key, value);
    if (this.table.bytes > this.workspace.bufferBytes) this.spillTable();
  }

  /** A key may come in several pieces, which are adjacent and keep the values in order of arrival. Call once. */
  pieces(sorted: boolean): Generator<Group> {
    if (this.runs.length === 0) return this.table.groups(sorted);
    this.spillTable();
    while (this.runs.length > FAN_IN) {
      const { runs } = this;
      this.runs = [];
      while (runs.length > 0) this.runs.push(this.write(merge(runs.splice(0, FAN_IN))));
    }
    return merge(this.runs);
  }

  /** Each key with its combined value, or with its values: all at once, or in turns of at most `maxValues`. Call once. */
  *groups(sorted: boolean, maxValues = Infinity): Generator<Group> {
    let current: Group | undefined;
    for (const piece of this.pieces(sorted)) {
      if (current?.id !== piece.id) {
        if (current) yield current;
        current = { ...piece, values: [] };
      }
      for (const value of piece.values) {
        if (this.reduce && current.values.length === 1) {
          current.values[0] = this.reduce(current.values[0], value);
          continue;
        }
        if (current.values.length === maxValues) {
          yield current;
          current = { ...piece, values: [] };
        }
        current.values.push(value);
      }
    }
    if (current) yield current;
  }

  private spillTable(): void {
    this.runs.push(this.write(this.table.groups(true)));
    this.table = new KeyTable(this.reduce);
  }

  private write(groups: Iterable<Group>): Run {
    const blockBytes = this.workspace.bufferBytes / FAN_IN / 4;
    return Array.from(inBatches(entriesOf(groups, blockBytes), blockBytes), (block) => this.workspace.spill(block));
  }
}

function* entriesOf(groups: Iterable<Group>, maxBytes: number): Generator<Entry> {
  for (const { key, values } of groups) {
    if (values.length === 1) yield [key, values];
    else for (const some of inBatches(values, maxBytes)) yield [key, some];
  }
}

/** A tournament of two-way merges. On equal keys the earlier run goes first. */
function* merge(runs: readonly Run[]): Generator<Group> {
  if (runs.length === 1) {
    for (const read of runs[0] ?? []) for (const [key, values] of read()) yield { id: keyId(key), key, values };
    return;
  }
  const earlier = merge(runs.slice(0, runs.length >> 1));
  let head = earlier.next();
  for (const later of merge(runs.slice(runs.length >> 1))) {
    for (; !head.done && compareIds(head.value.id, later.id) <= 0; head = earlier.next()) yield head.value;
    yield later;
  }
  for (; !head.done; head = earlier.next()) yield head.value;
}
