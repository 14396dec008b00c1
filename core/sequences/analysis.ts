import { invalid, quote } from "../errors.js";
import { didYouMean } from "../suggest.js";
import { type Call, describeCall, type Sequence, type Variable } from "./sequence.js";

export type EdgeKind = "RAW" | "WAR" | "WAW" | "SCALAR";

/** A dependency between two calls, which are named by their indexes. */
export interface Edge {
  readonly from: number;
  readonly to: number;
  readonly kind: EdgeKind;
  /** The variable that the calls share; for a SCALAR edge, the type. */
  readonly variable: string;
  /** Whether `to` waits for `from`. A write makes a new object, so WAR and WAW wait only on external variables. */
  readonly waits: boolean;
}

/** One of the values that a variable holds over time. */
export interface Version<V> {
  readonly variable: Variable<V>;
  /** The call that writes it; undefined for the initial value. */
  readonly writer: number | undefined;
  /** Its place among the writer's outputs. */
  readonly output: number;
}

export interface Step<V> {
  readonly call: Call<V>;
  /** What the IN and INOUT arguments read, each version once. */
  readonly reads: readonly Version<V>[];
  /** What the OUT and INOUT arguments write, in order. */
  readonly writes: readonly Version<V>[];
  /** The calls that it waits for, each once. */
  readonly predecessors: readonly number[];
  readonly level: number;
}

export interface Analysis<V> {
  readonly steps: readonly Step<V>[];
  readonly edges: readonly Edge[];
  /** The calls of each level, in order. */
  readonly levels: readonly (readonly number[])[];
  /** What goes back to the client. */
  readonly results: readonly Version<V>[];
}

/** Who has touched a variable, or in conservative mode any scalar of one type. */
interface History {
  writer: number | undefined;
  /** The calls that have read it since it was last written. */
  readers: number[];
}

interface Tracked<V> extends History {
  readonly variable: Variable<V>;
  current: Version<V> | undefined;
}

/** Finds dependencies, levels and results in one pass: time and edges are linear in the number of arguments. */
export function analyse<V>(sequence: Sequence<V>): Analysis<V> {
  const pass = new Pass(sequence);
  for (const call of sequence.calls) pass.add(call);
  return { steps: pass.steps, edges: pass.edges, levels: pass.levels, results: pass.results(sequence.keep) };
}

class Pass<V> {
  readonly steps: Step<V>[] = [];
  readonly edges: Edge[] = [];
  readonly levels: number[][] = [];
  readonly #variables = new Map<string, Tracked<V>>();
  readonly #scalarTypes: Map<string, History> | undefined;
  /** For each call, the latest call that has it as a predecessor: removes repeats without a set per call. */
  readonly #lastSuccessor: Int32Array;

  constructor(sequence: Sequence<V>) {
    this.#scalarTypes = sequence.conservative ? new Map() : undefined;
    this.#lastSuccessor = new Int32Array(sequence.calls.length);
    for (const variable of sequence.variables) {
      if (this.#variables.has(variable.name)) throw invalid(`Variable ${quote(variable.name)} is declared twice.`);
      this.#track(variable);
    }
  }

  add(call: Call<V>): void {
    const index = this.steps.length;
    const firstEdge = this.edges.length;
    const reads: Version<V>[] = [];
    const writes: Version<V>[] = [];
    // All reads come first: in `f(output(a), input(a))` the input is the value from before the call.
    for (const argument of call.args) {
      if (argument.mode === "IN" || argument.mode === "INOUT") this.#read(call, argument.variable, reads);
    }
    for (const argument of call.args) {
      if (argument.mode === "OUT" || argument.mode === "INOUT") this.#write(call, argument.variable, writes);
    }
    if (this.#scalarTypes) this.#orderScalars(this.#scalarTypes, reads, writes);

    const predecessors: number[] = [];
    let level = 0;
    for (const { from, waits } of this.edges.slice(firstEdge)) {
      if (!waits || this.#lastSuccessor[from] === index) continue;
      this.#lastSuccessor[from] = index;
      predecessors.push(from);
      level = Math.max(level, (this.steps[from]?.level ?? 0) + 1);
    }
    // An array that was pushed to has room for 17. Exact copies take half the memory, and so half the collection time.
    this.steps.push({ call, reads: reads.slice(), writes: writes.slice(), predecessors: predecessors.slice(), level });
    (this.levels[level] ??= []).push(index);
  }

  results(keep: readonly string[] | undefined): Version<V>[] {
    if (keep) return [...new Set(keep)].map((name) => this.#kept(name));
    const unread: Version<V>[] = [];
    for (const { current, writer, readers } of this.#variables.values()) {
      if (current && writer !== undefined && readers.length === 0) unread.push(current);
    }
    return unread;
  }

  #kept(name: string): Version<V> {
    const tracked = this.#variables.get(name);
    if (tracked?.current) return tracked.current;
    const problem = tracked ? "it has no initial value and no call writes it." : "there is no such variable.";
    throw invalid(`Cannot keep ${quote(name)}: ${problem}${tracked ? "" : this.#nearest(name)}`);
  }

  #read(call: Call<V>, name: string, reads: Version<V>[]): void {
    const index = this.steps.length;
    const tracked = this.#variables.get(name);
    if (!tracked?.current) {
      throw invalid(
        `${describeCall(call, index)} reads ${quote(name)}, which has no value yet. ` +
          `Give it an initial value, or write it in an earlier call.${tracked ? "" : this.#nearest(name)}`,
      );
    }
    if (tracked.readers.at(-1) === index) return;
    tracked.readers.push(index);
    reads.push(tracked.current);
    this.#link(tracked.writer, "RAW", name, true);
  }

  #write(call: Call<V>, name: string, writes: Version<V>[]): void {
    const index = this.steps.length;
    const tracked = this.#variables.get(name) ?? this.#track({ name });
    if (tracked.writer === index) throw invalid(`${describeCall(call, index)} writes ${quote(name)} twice.`);
    const waits = tracked.variable.external === true;
    // A call that also reads the variable has a RAW edge from the last writer, which stands for the WAW edge.
    if (tracked.readers.at(-1) === index) tracked.readers.pop();
    else this.#link(tracked.writer, "WAW", name, waits);
    for (const reader of tracked.readers) this.#link(reader, "WAR", name, waits);
    tracked.readers.length = 0;
    tracked.writer = index;
    tracked.current = { variable: tracked.variable, writer: index, output: writes.length };
    writes.push(tracked.current);
  }

  /** Treats all scalars of a type as one external variable. Pairs that get no edge are ordered through others. */
  #orderScalars(histories: Map<string, History>, reads: readonly Version<V>[], writes: readonly Version<V>[]): void {
    const isWritten = new Map<string, boolean>();
    for (const { variable } of reads) if (variable.scalar) isWritten.set(variable.scalar, false);
    for (const { variable } of writes) if (variable.scalar) isWritten.set(variable.scalar, true);
    for (const [type, written] of isWritten) {
      const history = histories.get(type) ?? { writer: undefined, readers: [] };
      this.#link(history.writer, "SCALAR", type, true);
      if (written) for (const reader of history.readers) this.#link(reader, "SCALAR", type, true);
      else history.readers.push(this.steps.length);
      histories.set(type, written ? { writer: this.steps.length, readers: [] } : history);
    }
  }

  #link(from: number | undefined, kind: EdgeKind, variable: string, waits: boolean): void {
    if (from !== undefined) this.edges.push({ from, to: this.steps.length, kind, variable, waits });
  }

  #track(variable: Variable<V>): Tracked<V> {
    if (variable.name === "") throw invalid("A variable needs a name that is not empty.");
    const current = variable.initial && { variable, writer: undefined, output: 0 };
    const tracked = { variable, current, writer: undefined, readers: [] };
    this.#variables.set(variable.name, tracked);
    return tracked;
  }

  #nearest(name: string): string {
    return didYouMean(name, [...this.#variables.keys()]);
  }
}
