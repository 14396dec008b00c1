import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import type { PackageDefinition, ServiceDefinition } from "@grpc/proto-loader";
import type { Services } from "./gen/index.js";

export const PACKAGE = "taskfleet.v1";

let definition: PackageDefinition | undefined;

/** The options match those that `gen/` is generated with: a field that is not set is absent. */
function loadProto(files: string[]): PackageDefinition {
  // Loaded on first use: an executor imports the SDK and never needs it.
  const { loadSync } = createRequire(import.meta.url)("@grpc/proto-loader") as typeof import("@grpc/proto-loader");
  return loadSync(files, { includeDirs: [import.meta.dirname], longs: Number, enums: String });
}

export function protoFiles(): string[] {
  return readdirSync(new URL("taskfleet/v1", import.meta.url)).map((file) => `taskfleet/v1/${file}`);
}

/** taskfleet's own proto files, parsed once. */
export function packageDefinition(): PackageDefinition {
  definition ??= loadProto(protoFiles());
  return definition;
}

export function serviceDefinition(service: keyof Services): ServiceDefinition {
  return packageDefinition()[`${PACKAGE}.${service}`] as ServiceDefinition;
}
