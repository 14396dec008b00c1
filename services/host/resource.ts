import { hostname } from "node:os";
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from "@opentelemetry/resources";

/** This process, to OpenTelemetry. The default detectors would report the command line, which may hold a password. */
export function resourceOf(role: string, more: Record<string, string> = {}): Resource {
  const identity = {
    "service.name": `taskfleet-${role}`,
    "host.name": hostname(),
    "process.pid": process.pid,
    ...more,
  };
  return defaultResource()
    .merge(resourceFromAttributes(identity))
    .merge(detectResources({ detectors: [envDetector] }));
}
