// The metrics as OpenTelemetry's data, and its two ways out. Loaded only when one of them is used.
import { randomUUID } from "node:crypto";
import { ValueType } from "@opentelemetry/api";
import { millisToHrTime, setGlobalErrorHandler } from "@opentelemetry/core";
import { PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import {
  AggregationTemporality,
  DataPointType,
  MeterProvider,
  type MetricData,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
  type ResourceMetrics,
} from "@opentelemetry/sdk-metrics";
import { FleetError, messageOf, quote } from "../../../core/errors.js";
import type { Logger } from "../../host/log.js";
import { resourceOf } from "../../host/resource.js";
import { tracer } from "../../host/tracing.js";
import { FAMILIES, type Point } from "./families.js";

const TYPES = { counter: DataPointType.SUM, gauge: DataPointType.GAUGE, histogram: DataPointType.HISTOGRAM };
const DEFAULT_INTERVAL_MS = 60_000;
const LONGEST_EXPORT_MS = 30_000;

const EXPORTERS = {
  grpc: () => import("@opentelemetry/exporter-metrics-otlp-grpc"),
  "http/json": () => import("@opentelemetry/exporter-metrics-otlp-http"),
  "http/protobuf": () => import("@opentelemetry/exporter-metrics-otlp-proto"),
};

const resource = resourceOf("gateway", { "service.instance.id": randomUUID() });

function toMetrics(points: readonly Point[]): ResourceMetrics {
  // The counts began with their namespace, and not with this process.
  const times = { startTime: millisToHrTime(1), endTime: millisToHrTime(Date.now()) };
  const metrics = Object.entries(FAMILIES).flatMap(([family, [type, description]]) => {
    const own = points.filter(([name]) => name === family);
    const metric = {
      descriptor: { name: `taskfleet_${family}`, description, unit: "", valueType: ValueType.DOUBLE },
      aggregationTemporality: AggregationTemporality.CUMULATIVE,
      dataPointType: TYPES[type],
      isMonotonic: true,
      dataPoints: own.map(([, attributes, value]) => ({ ...times, attributes, value })),
    };
    return own.length > 0 ? [metric as MetricData] : [];
  });
  return { resource, scopeMetrics: [{ scope: { name: "taskfleet" }, metrics }] };
}

export function toPrometheusText(points: readonly Point[]): string {
  return new PrometheusSerializer(undefined, false, undefined, true, true).serialize(toMetrics(points));
}

/** Pushes over OTLP, as the OTEL_* variables say, for as long as the process lives. */
export async function startExporting(read: () => Promise<Point[]>, log: Logger): Promise<void> {
  const { env } = process;
  const protocol = (
    env.OTEL_EXPORTER_OTLP_METRICS_PROTOCOL ||
    env.OTEL_EXPORTER_OTLP_PROTOCOL ||
    "http/protobuf"
  ).trim();
  if (!Object.hasOwn(EXPORTERS, protocol)) {
    throw new FleetError(
      "BAD_CONFIGURATION",
      `The OTLP protocol ${quote(protocol)} is not grpc, http/json or http/protobuf.`,
    );
  }
  const { OTLPMetricExporter } = await EXPORTERS[protocol as keyof typeof EXPORTERS]();
  // There is one handler in a process, and the tracer's complains too.
  if (!tracer) setGlobalErrorHandler((error) => log.warn(`metrics were not exported: ${messageOf(error)}`));
  const intervalMs = Number(env.OTEL_METRIC_EXPORT_INTERVAL) || DEFAULT_INTERVAL_MS;
  const reader = new PeriodicExportingMetricReader({
    exporter: new OTLPMetricExporter() as PushMetricExporter,
    exportIntervalMillis: intervalMs,
    exportTimeoutMillis: Math.min(intervalMs, Number(env.OTEL_METRIC_EXPORT_TIMEOUT) || LONGEST_EXPORT_MS),
    metricProducers: [{ collect: async () => ({ resourceMetrics: toMetrics(await read()), errors: [] }) }],
  });
  new MeterProvider({ resource, readers: [reader] });
}
