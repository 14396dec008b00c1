import { setTimeout as sleep } from "node:timers/promises";
import { DiagLogLevel, diag, ROOT_CONTEXT, type Span, SpanKind, type SpanOptions, trace } from "@opentelemetry/api";
import { setGlobalErrorHandler } from "@opentelemetry/core";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { RandomIdGenerator, StackContextManager } from "@opentelemetry/sdk-trace";
import { messageOf } from "../../core/errors.js";
import type { TraceContext } from "../../core/trace-context.js";
import type { Logger } from "./log.js";
import { resourceOf } from "./resource.js";

export interface SpanStart extends SpanOptions {
  /** Absent for the root of a trace. */
  parent?: TraceContext;
  /** For a span whose IDs others already use. */
  context?: TraceContext;
  /** The library that made it, if that is not taskfleet. */
  scope?: { name: string; version?: string };
}

/**
 * OpenTelemetry's own defaults, 512 and 2,048, drop spans in any burst: one export runs at a time. A batch stays under
 * a collector's 4 MiB, and the whole queue under the 30 batches that an OTLP exporter sends at once when it is flushed.
 */
const BATCHING = { OTEL_BSP_MAX_EXPORT_BATCH_SIZE: 4096, OTEL_BSP_MAX_QUEUE_SIZE: 4096 * 29 };
const FLUSH_MS = 5000;
const COMPLAIN_EVERY_MS = 30_000;

/** The OpenTelemetry SDK as the OTEL_* variables configure it, for traces only. */
export class Tracer {
  readonly kinds = SpanKind;
  private readonly sdk: NodeSDK;
  private readonly own;
  private readonly unfinished = new Set<Promise<void>>();
  private nextIds: TraceContext | undefined;
  private quietUntil = 0;

  constructor(
    role: string,
    private readonly log: Logger,
  ) {
    for (const [name, value] of Object.entries(BATCHING)) process.env[name] ||= String(value);
    const complain = (problem: unknown) => this.complain(problem);
    const ignore = () => {};
    diag.setLogger(
      { error: complain, warn: complain, info: ignore, debug: ignore, verbose: ignore },
      { logLevel: DiagLogLevel.WARN },
    );
    setGlobalErrorHandler(complain);
    const random = new RandomIdGenerator();
    this.sdk = new NodeSDK({
      resource: resourceOf(role),
      resourceDetectors: [],
      metricReaders: [],
      logRecordProcessors: [],
      // Every span is given its parent, and the usual context manager would slow each promise of the process.
      contextManager: new StackContextManager(),
      textMapPropagator: null,
      idGenerator: {
        generateTraceId: () => this.nextIds?.traceId ?? random.generateTraceId(),
        generateSpanId: () => this.nextIds?.spanId ?? random.generateSpanId(),
      },
    });
    this.sdk.start();
    this.own = trace.getTracer("taskfleet");
  }

  /** The configured sampler decides whether it records. A span that is never ended is never exported. */
  start(name: string, options: SpanStart): Span {
    const { parent, scope } = options;
    this.nextIds = options.context;
    const within = parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
    return (scope ? trace.getTracer(scope.name, scope.version) : this.own).startSpan(name, options, within);
  }

  /** For work that ends spans later. `stop` waits for it, and its failure costs only those spans. */
  finishLater(work: Promise<void>): void {
    const done: Promise<void> = work
      .catch((error: unknown) => this.complain(error))
      .finally(() => this.unfinished.delete(done));
    this.unfinished.add(done);
  }

  /** Exports what is left. A collector that is down delays it by a few seconds at most. */
  async stop(): Promise<void> {
    const flushed = Promise.all(this.unfinished).then(() => this.sdk.shutdown());
    await Promise.race([flushed, sleep(FLUSH_MS, undefined, { ref: false })]).catch((error) => this.complain(error));
  }

  private complain(problem: unknown): void {
    if (performance.now() < this.quietUntil) return;
    this.quietUntil = performance.now() + COMPLAIN_EVERY_MS;
    this.log.warn(`spans may be lost: ${messageOf(problem)}`);
  }
}
