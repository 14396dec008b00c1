// Decides whether this server traces. Nothing of OpenTelemetry is loaded unless it does.
import type { Logger } from "./log.js";
import type { Tracer } from "./tracing-sdk.js";

/** Set only when an exporter is configured. */
export let tracer: Tracer | undefined;

/** An unconfigured NodeSDK would export to localhost, so only a named exporter or endpoint counts. */
export function isExportConfigured(env: NodeJS.ProcessEnv, signal: "TRACES" | "METRICS"): boolean {
  const setting = (name: string) => env[name]?.trim().toLowerCase() ?? "";
  if (setting("OTEL_SDK_DISABLED") === "true") return false;
  const exporters = setting(`OTEL_${signal}_EXPORTER`);
  // Metrics are pushed by OTLP only: Prometheus has the HTTP port.
  if (exporters && signal === "METRICS") return /\botlp\b/.test(exporters);
  if (exporters) return !/\bnone\b/.test(exporters);
  return Boolean(setting(`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`) || setting("OTEL_EXPORTER_OTLP_ENDPOINT"));
}

export async function startTracing(role: string, log: Logger): Promise<void> {
  if (tracer || !isExportConfigured(process.env, "TRACES")) return;
  const { Tracer } = await import("./tracing-sdk.js");
  tracer = new Tracer(role, log);
}
