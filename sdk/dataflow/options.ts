import { checkOptionNames, wholeNumber } from "../../core/checks.js";
import { type Demand, toResources } from "../../core/dataflow/demand.js";
import { MAX_PARALLELISM, type Mode } from "../../core/dataflow/graph.js";
import { DEFAULT_LINK, type PlanOptions, type Scheduler } from "../../core/dataflow/plan.js";
import { invalid, quote } from "../../core/errors.js";
import { type Duration, parseDuration, parseSize, type Size } from "../../core/units.js";
import type { FlowBuilder } from "./builder.js";

export interface DataflowOptions {
  /** Default BATCH. */
  mode?: Mode;
  /** For vertices that do not state theirs. By default, the fleet's CPUs when the run begins. */
  parallelism?: number;
  /** Default ROUND_ROBIN. */
  scheduler?: Scheduler;
  /** What the plan sets aside on each node, on top of the instances. */
  padding?: Demand;
  maxInstancesPerNode?: number;
  maxVertexInstancesPerNode?: number;
  /** The cost of reading from another node, for DATA_LOCALITY. Default 1 ms, and 125,000,000 bytes a second. */
  network?: { latency?: Duration; bandwidth?: Size };
  /** About how much memory one end of an edge fills before it sends or spills. Default 48MB. */
  buffer?: Size;
  /** For each task of the run, as for any task. */
  retries?: number;
  crashRetries?: number;
  timeout?: Duration;
  /** Streams: the most messages that an instance of a source reads in an epoch. Default 100,000. */
  epochSize?: number;
  /** Streams: the least time between epochs that are not full. Default 20 ms. */
  epochInterval?: Duration;
  /** Streams: how far the sources may run ahead of the slowest instance. Default 4. */
  maxEpochsInFlight?: number;
}

export interface Definition {
  name: string;
  options: DataflowOptions;
  build: (flow: FlowBuilder, ...args: unknown[]) => unknown;
}

export interface Settings {
  planning: PlanOptions;
  bufferBytes: number;
  epochSize: number;
  epochIntervalMs: number;
  maxEpochsInFlight: number;
}

const NAMES = Object.keys({
  mode: 0,
  parallelism: 0,
  scheduler: 0,
  padding: 0,
  maxInstancesPerNode: 0,
  maxVertexInstancesPerNode: 0,
  network: 0,
  buffer: 0,
  retries: 0,
  crashRetries: 0,
  timeout: 0,
  epochSize: 0,
  epochInterval: 0,
  maxEpochsInFlight: 0,
} satisfies Record<keyof DataflowOptions, 0>);

/** Checks the options, and fills in the defaults. */
export function settingsOf(options: DataflowOptions): Settings {
  checkOptionNames(options, NAMES, "A dataflow");
  const { mode = "BATCH", network = {} } = options;
  if (mode !== "BATCH" && mode !== "STREAMING")
    throw invalid(`mode is BATCH or STREAMING, not ${quote(String(mode))}.`);
  const limit = (name: "maxInstancesPerNode" | "maxVertexInstancesPerNode") =>
    options[name] === undefined ? undefined : wholeNumber(options[name], name);
  const size = (given: Size, what: string) => wholeNumber(parseSize(given, what), what);
  wholeNumber(options.parallelism ?? 1, "parallelism", MAX_PARALLELISM);
  return {
    planning: {
      scheduler: options.scheduler,
      padding: toResources(options.padding ?? {}, "padding"),
      maxInstancesPerNode: limit("maxInstancesPerNode"),
      maxVertexInstancesPerNode: limit("maxVertexInstancesPerNode"),
      link: {
        latencyMs: parseDuration(network.latency ?? DEFAULT_LINK.latencyMs, "network.latency"),
        bytesPerSecond: size(network.bandwidth ?? DEFAULT_LINK.bytesPerSecond, "network.bandwidth"),
      },
    },
    bufferBytes: size(options.buffer ?? "48MB", "buffer"),
    epochSize: wholeNumber(options.epochSize ?? 100_000, "epochSize"),
    epochIntervalMs: parseDuration(options.epochInterval ?? 20, "epochInterval"),
    maxEpochsInFlight: wholeNumber(options.maxEpochsInFlight ?? 4, "maxEpochsInFlight", 64),
  };
}
