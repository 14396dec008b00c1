import { wholeNumber } from "../../core/checks.js";
import type { EdgeRule, Partitioner } from "../../core/dataflow/edge-rule.js";
import { EDGE_KINDS, type EdgeKind } from "../../core/dataflow/graph.js";
import { JOIN_KINDS, type JoinKind } from "../../core/dataflow/join.js";
import { type Reduction, reducerOf } from "../../core/dataflow/reducers.js";
import { invalid, quote } from "../../core/errors.js";
import type { Ref } from "../ref.js";
import type { Instance, Work } from "./blueprint.js";
import { type Sink, type SinkFunction, sinkOf } from "./connectors/connector.js";
import { type FileSinkOptions, jsonLinesSink, textSink } from "./connectors/file-sinks.js";
import { type RedisStreamSinkOptions, redisStreamSink } from "./connectors/redis-streams.js";
import type { Input, Outlet, VertexOptions } from "./draft.js";
import { type Awaitable, type Compute, computing, filtering, flatMapping, mapping } from "./operators.js";
import { Output } from "./output.js";
import { type CountWindow, type TimeWindow, windowRule } from "./window-rule.js";

export interface Window<T> {
  start: number;
  end: number;
  value: T;
}

export interface KeyedWindow<K, T> extends Window<T> {
  key: K;
}

type Whole<T, Windowed> = Windowed extends true ? Window<T> : T;
type PerKey<K, T, Windowed> = Windowed extends true ? KeyedWindow<K, T> : [key: K, value: T];
type Side<T, Kind, Optional> = Kind extends Optional ? T | null : T;
type Routing<K> = VertexOptions & { partitioner?: Partitioner<K> };
/** What the calls before an edge's own have settled. */
type Pending = Pick<EdgeRule, "key" | "value" | "window" | "windowed">;

/** Adds a collective edge, and the vertex that passes on what the edge gives. */
function across<U>(kind: EdgeKind, options: VertexOptions, ...inputs: [Input, ...Input[]]): Flow<U> {
  const [[{ draft }]] = inputs;
  const parallelism = EDGE_KINDS[kind].shape === "m to 1" ? 1 : draft.parallelism;
  return new Flow(draft.add(kind, { kind: "pass" }, options, parallelism, ...inputs));
}

/** Messages that can be aggregated: all of a batch, each epoch of a stream or, if `Windowed`, each window. */
class Aggregable<T, Windowed extends boolean> {
  protected readonly outlet: Outlet;
  protected readonly pending: Pending;

  constructor(outlet: Outlet, pending: Pending = {}) {
    this.outlet = outlet;
    this.pending = pending;
  }

  /** Gives each message a key, which may be any value, and optionally picks the part that travels with it. */
  keyBy<K, V = T>(key: (message: T) => K, value?: (message: T) => V): Keyed<K, V, Windowed> {
    const picked = value ? this.after(value) : this.pending.value;
    return new Keyed(this.outlet, { ...this.pending, key: this.after(key), value: picked });
  }

  /** The combined value, at one instance. No messages give no value. */
  reduce(reduction: Reduction<T>, options: VertexOptions = {}): Flow<Whole<T, Windowed>> {
    return this.edge("reduce", options, { reduce: reducerOf(reduction) });
  }

  /** The combined value, at every instance. */
  allreduce(reduction: Reduction<T>, options: VertexOptions = {}): Flow<Whole<T, Windowed>> {
    return this.edge("allreduce", options, { reduce: reducerOf(reduction) });
  }

  /** The number of messages, at one instance. */
  count(options: VertexOptions = {}): Flow<Whole<number, Windowed>> {
    return this.edge("reduce", options, { reduce: reducerOf<number>("sum"), value: () => 1 });
  }

  /** All the messages in one array, each with the index of the instance that sent it, at one instance. */
  gather(options: VertexOptions = {}): Flow<Whole<[source: number, message: T][], Windowed>> {
    return this.edge("gather", options);
  }

  /** As `gather`, at every instance. */
  allgather(options: VertexOptions = {}): Flow<Whole<[source: number, message: T][], Windowed>> {
    return this.edge("allgather", options);
  }

  protected edge<U>(kind: EdgeKind, options: VertexOptions, rule: Partial<EdgeRule> = {}): Flow<U> {
    return across(kind, options, [this.outlet, { ...this.pending, ...rule, kind }]);
  }

  protected after(pick: (message: T) => unknown): (message: unknown) => unknown {
    const { value } = this.pending;
    return value ? (message) => pick(value(message) as T) : (pick as (message: unknown) => unknown);
  }
}

/** Messages cut into windows, waiting for the operation that aggregates each. */
export class Windowed<T> extends Aggregable<T, true> {
  /** Picks what is aggregated. The window's timestamp is still read from the whole message. */
  map<U>(pick: (message: T) => U): Windowed<U> {
    return new Windowed(this.outlet, { ...this.pending, value: this.after(pick) });
  }
}

/** The messages that leave a vertex. Each method adds an edge and a vertex; call several to branch. */
export class Flow<T> extends Aggregable<T, false> {
  map<U>(map: (message: T, instance: Instance) => Awaitable<U>, options: VertexOptions = {}): Flow<U> {
    return new Flow(this.direct("map", { kind: "operator", operator: mapping(map) }, options));
  }

  flatMap<U>(
    expand: (message: T, instance: Instance) => Awaitable<Iterable<U> & object>,
    options: VertexOptions = {},
  ): Flow<U> {
    return new Flow(this.direct("flatMap", { kind: "operator", operator: flatMapping(expand) }, options));
  }

  filter<U extends T>(keep: (message: T, instance: Instance) => message is U, options?: VertexOptions): Flow<U>;
  filter(keep: (message: T, instance: Instance) => Awaitable<boolean>, options?: VertexOptions): Flow<T>;
  filter(keep: (message: T, instance: Instance) => Awaitable<boolean>, options: VertexOptions = {}): Flow<T> {
    return new Flow(this.direct("filter", { kind: "operator", operator: filtering(keep) }, options));
  }

  /** A vertex whose instances each keep a state. */
  compute<S, U>(compute: Compute<T, U, S>, options: VertexOptions = {}): Flow<U> {
    return new Flow(this.direct("compute", { kind: "operator", operator: computing(compute) }, options));
  }

  /** Instance i gets the messages of instance i of this flow, and then those of the other. */
  merge<U>(other: Flow<U>, options: VertexOptions = {}): Flow<T | U> {
    return new Flow(this.direct("merge", { kind: "pass" }, options, [other.outlet, { kind: "direct" }]));
  }

  /** Sends every message of a single instance to every target. */
  broadcast(options: VertexOptions = {}): Flow<T> {
    return this.edge("broadcast", options);
  }

  /** Sends each message to one target, by its hash or by the partitioner. */
  partition(options: Routing<T> = {}): Flow<T> {
    return this.edge("partition", options, { partitioner: options.partitioner as Partitioner | undefined });
  }

  window(window: TimeWindow<T> | CountWindow): Windowed<T> {
    return new Windowed(this.outlet, { windowed: true, window: windowRule(window, quote(this.outlet.vertex.name)) });
  }

  /** All the messages, by instance and then in order. Return it from `build` to make it the run's result. */
  collect(options: VertexOptions = {}): Output<T[]> {
    return new Output(this.direct("collect", { kind: "result", as: "messages" }, options).vertex.name);
  }

  /** As `collect`, for results of any size: Refs to objects, each an array of messages. */
  toObjects(options: VertexOptions = {}): Output<Ref<T[]>[]> {
    return new Output(this.direct("objects", { kind: "result", as: "objects" }, options).vertex.name);
  }

  /** Writes a line for each message, into part files in a folder that all workers share. */
  toTextFiles(this: Flow<string>, folder: string, options: VertexOptions & FileSinkOptions = {}): void {
    this.direct("write", { kind: "sink", sink: textSink(folder, options) }, options);
    this.outlet.draft.folders.writes(folder, "txt", options.overwrite);
  }

  toJsonLines(folder: string, options: VertexOptions & FileSinkOptions = {}): void {
    this.direct("write", { kind: "sink", sink: jsonLinesSink(folder, options) }, options);
    this.outlet.draft.folders.writes(folder, "jsonl", options.overwrite);
  }

  /** Adds an entry for each message, exactly once. */
  toRedisStream(options: VertexOptions & RedisStreamSinkOptions<T>): void {
    this.direct("write", { kind: "sink", sink: redisStreamSink(options) }, options);
  }

  sink(sink: SinkFunction<T> | Sink<T>, options: VertexOptions = {}): void {
    this.direct("sink", { kind: "sink", sink: sinkOf(sink, this.outlet.draft.mode === "STREAMING") }, options);
  }

  private direct(operation: string, work: Work, options: VertexOptions, ...others: Input[]): Outlet {
    const { draft, vertex } = this.outlet;
    return draft.add(operation, work, options, vertex.parallelism, [this.outlet, { kind: "direct" }], ...others);
  }
}

/** Messages with keys, waiting for the operation that brings each key to one instance. */
export class Keyed<K, V, Windowed extends boolean = false> {
  private readonly outlet: Outlet;
  private readonly pending: Pending;

  constructor(outlet: Outlet, pending: Pending) {
    this.outlet = outlet;
    this.pending = pending;
  }

  /** One combined value a key. Senders combine what they can first. */
  reduce(reduction: Reduction<V>, options: Routing<K> = {}): Flow<PerKey<K, V, Windowed>> {
    return across("keyed reduce", options, this.input("keyed reduce", options, { reduce: reducerOf(reduction) }));
  }

  /** The number of messages with each key. */
  count(options: Routing<K> = {}): Flow<PerKey<K, number, Windowed>> {
    return new Keyed<K, number, Windowed>(this.outlet, { ...this.pending, value: () => 1 }).reduce("sum", options);
  }

  /**
   * The values of each key. With `sorted`, each instance emits its keys in order. With `maxValues`, a key that has
   * more comes in several adjacent messages, and so need not fit in memory.
   */
  gather(options: Routing<K> & { sorted?: boolean; maxValues?: number } = {}): Flow<PerKey<K, V[], Windowed>> {
    const { sorted, maxValues } = options;
    if (maxValues !== undefined) {
      const what = `maxValues after vertex ${quote(this.outlet.vertex.name)}`;
      if (this.pending.window) throw invalid(`${what} does not apply to a window, which is held in memory.`);
      wholeNumber(maxValues, what);
    }
    return across("keyed gather", options, this.input("keyed gather", options, { sorted, maxValues }));
  }

  /** Sends each message to its key's instance, and combines nothing. */
  partition(this: Keyed<K, V>, options: Routing<K> = {}): Flow<[key: K, value: V]> {
    return across("keyed partition", options, this.input("keyed partition", options));
  }

  /** Pairs the values of equal keys; this flow is the left side. A side with no match is null. Batch only. */
  join<R, Kind extends JoinKind = "inner">(
    this: Keyed<K, V>,
    right: Keyed<K, R>,
    options: Routing<K> & { kind?: Kind } = {},
  ): Flow<[key: K, left: Side<V, Kind, "right" | "full">, right: Side<R, Kind, "left" | "full">]> {
    const join = options.kind ?? "inner";
    if (!JOIN_KINDS.includes(join)) throw invalid(`A join is ${JOIN_KINDS.join(", ")}; not ${quote(String(join))}.`);
    if (!(right instanceof Keyed)) throw invalid("The right side of a join needs keys. Call keyBy() on it.");
    return across("join", options, this.input("join", options, { join }), right.input("join", options, { join }));
  }

  private input(kind: EdgeKind, { partitioner }: Routing<K>, rule: Partial<EdgeRule> = {}): Input {
    return [this.outlet, { ...this.pending, ...rule, kind, partitioner: partitioner as Partitioner | undefined }];
  }
}
