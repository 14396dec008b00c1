import type { TaskOptions } from "../../../../proto/gen/index.js";
import { formatCount, formatMs, formatResources } from "../format.js";

/** The options that decide when and how often a task runs, as short phrases. */
export function describeOptions(options: TaskOptions = {}): string[] {
  const { resources, retries, timeoutMs, priority, cacheMs, limitKey, fairnessKey } = options;
  return [
    formatResources(resources),
    retries && `retries: ${retries < 0 ? "unlimited" : retries}`,
    timeoutMs && `timeout: ${formatMs(timeoutMs)}`,
    priority && `priority: ${priority}`,
    cacheMs && `cached for ${formatMs(cacheMs)}`,
    limitKey && `limit key: ${limitKey}`,
    fairnessKey && `fairness key: ${fairnessKey}`,
    ...describeLimits(options),
  ].filter((phrase): phrase is string => Boolean(phrase));
}

export function describeLimits({ concurrency, concurrencyPerKey, rateLimits = [] }: TaskOptions = {}): string[] {
  return [
    ...(concurrency ? [`${concurrency} at once`] : []),
    ...(concurrencyPerKey ? [`${concurrencyPerKey} at once for each key`] : []),
    ...rateLimits.map(
      ({ limit, unit, perMs, perKey }) =>
        `${formatCount(limit)} ${unit || "requests"} per ${formatMs(perMs)}${perKey ? " for each key" : ""}`,
    ),
  ];
}
