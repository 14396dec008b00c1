import { join } from "node:path";
import protobuf, { type Root, type Type } from "protobufjs";
import { PACKAGE, protoFiles } from "./load.js";
import type { ServiceName } from "./methods.js";

let root: Root | undefined;

/** An RPC's request, for code that walks its fields. */
export function requestType(service: ServiceName, method: string): Type {
  if (!root) {
    root = new protobuf.Root();
    root.resolvePath = (_importer, file) => join(import.meta.dirname, file);
    root.loadSync(protoFiles()).resolveAll();
  }
  return root.lookupService(`${PACKAGE}.${service}`).methods[method]?.resolvedRequestType as Type;
}
