import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import type { PackageDefinition, ServiceDefinition } from "@grpc/proto-loader";
import type { Services } from "./gen/index.js";

export const PACKAGE = "taskfleet.v1";

const services = new Map<string, ServiceDefinition>();

/** The options match those that `gen/` is generated with: a field that is not set is absent. */
function loadProto(files: string[]): PackageDefinition {
  // Loaded on first use: an executor imports the SDK and never needs it.
  const { loadSync } = createRequire(import.meta.url)("@grpc/proto-loader") as typeof import("@grpc/proto-loader");
  return loadSync(files, { includeDirs: [import.meta.dirname], longs: Number, enums: String });
}

export function protoFiles(): string[] {
  return readdirSync(new URL("taskfleet/v1", import.meta.url)).map((file) => `taskfleet/v1/${file}`);
}

/** Parses only the service's own file and its imports, once: most clients need one or two. */
export function serviceDefinition(service: keyof Services): ServiceDefinition {
  let definition = services.get(service);
  if (!definition) {
    const file = `taskfleet/v1/${service.replace(/\B[A-Z]/g, "_$&").toLowerCase()}.proto`;
    definition = loadProto([file])[`${PACKAGE}.${service}`] as ServiceDefinition;
    services.set(service, definition);
  }
  return definition;
}
