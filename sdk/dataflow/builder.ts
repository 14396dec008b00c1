import { checkGraph } from "../../core/dataflow/graph.js";
import type { Ref } from "../ref.js";
import type { Blueprint } from "./blueprint.js";
import type { Source } from "./connectors/connector.js";
import { jsonLinesSource, type LineOptions, type ParseOptions, textSource } from "./connectors/file-sources.js";
import { arraySource, objectsSource, rangeSource } from "./connectors/memory-sources.js";
import { type RedisEntry, type RedisStreamOptions, redisStreamSource } from "./connectors/redis-streams.js";
import { Draft, type VertexOptions } from "./draft.js";
import { Flow } from "./flow.js";
import type { Definition } from "./options.js";
import { fillOutputs } from "./output.js";

/** Where a graph begins: each method adds a source. */
export class FlowBuilder {
  private readonly draft: Draft;

  constructor(draft: Draft) {
    this.draft = draft;
  }

  /** The lines of files, or of the files in folders, which all workers can read. Instances share them by byte range. */
  textFile(paths: string | readonly string[], options: VertexOptions & LineOptions = {}): Flow<string> {
    const source = textSource(paths, options);
    this.draft.folders.reads(paths);
    return this.add("read", source, options);
  }

  /** As `textFile`, with a JSON value on each line that is not blank. */
  jsonLines<T = unknown>(
    paths: string | readonly string[],
    options: VertexOptions & LineOptions & ParseOptions<T> = {},
  ): Flow<T> {
    const source = jsonLinesSource(paths, options);
    this.draft.folders.reads(paths);
    return this.add("read", source, options);
  }

  array<T>(items: readonly T[], options: VertexOptions = {}): Flow<T> {
    return this.add("array", arraySource(items), options);
  }

  /** The numbers from 0 to before `count`, which may be Infinity in a stream. Instance i of n has i, i + n, and so on. */
  range(count: number, options: VertexOptions = {}): Flow<number> {
    return this.add("range", rangeSource(count, this.draft.mode), options);
  }

  /** The items of objects that are arrays, given as Refs or IDs. */
  objects<T>(refs: readonly (Ref<T[]> | string)[], options: VertexOptions = {}): Flow<T> {
    return this.add("objects", objectsSource<T>(refs), options);
  }

  /** The entries of Redis streams, with an instance for each key. */
  redisStream(options: Omit<VertexOptions, "parallelism"> & RedisStreamOptions): Flow<RedisEntry> {
    return this.add("read", redisStreamSource(options), options);
  }

  source<T, Position, Layout>(source: Source<T, Position, Layout>, options: VertexOptions = {}): Flow<T> {
    return this.add("source", source, options);
  }

  private add<T>(operation: string, source: Source<T>, options: VertexOptions): Flow<T> {
    const parallelism = source.parallelism ?? this.draft.parallelism;
    return new Flow(this.draft.add(operation, { kind: "source", source }, options, parallelism));
  }
}

/** Calls the user's `build`, and checks what it made. */
export function buildBlueprint({ options, build }: Definition, args: unknown[], parallelism: number): Blueprint {
  const draft = new Draft(options.mode ?? "BATCH", parallelism);
  const returned = build(new FlowBuilder(draft), ...args);
  const blueprint = { mode: draft.mode, vertices: draft.vertices, edges: draft.edges, returned };
  fillOutputs(returned, () => null);
  checkGraph(blueprint);
  return blueprint;
}
