import { readdirSync } from "node:fs";
import { loadSync, type PackageDefinition, type ServiceDefinition } from "@grpc/proto-loader";
import type { Services } from "./gen/index.js";

export const PACKAGE = "taskfleet.v1";

let definition: PackageDefinition | undefined;

/** The proto files, parsed once. The options match those that `gen/` is generated with: an unset field is absent. */
export function packageDefinition(): PackageDefinition {
  definition ??= loadSync(
    readdirSync(new URL("taskfleet/v1", import.meta.url)).map((file) => `taskfleet/v1/${file}`),
    { includeDirs: [import.meta.dirname], longs: Number, enums: String },
  );
  return definition;
}

export function serviceDefinition(service: keyof Services): ServiceDefinition {
  return packageDefinition()[`${PACKAGE}.${service}`] as ServiceDefinition;
}
