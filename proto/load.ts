// Reads the proto with protobufjs. proto-loader would also derive a descriptor of every message, for each service anew,
// which was a quarter of a client command's time.
import { createRequire } from "node:module";
import { join } from "node:path";
import type { MethodDefinition, ServiceDefinition } from "@grpc/grpc-js";
import type { Method, Root, Service, Type } from "protobufjs";
import type { Services } from "./gen/index.js";

export const PACKAGE = "taskfleet.v1";

/** As `gen/` is generated: a field that is not set is absent. */
const CONVERSION = { longs: Number, enums: String };

const services = new Map<string, { schema: Service; definition: ServiceDefinition }>();
let root: Root | undefined;

/** Parses only the service's own file and its imports, each once: most clients need one or two services. */
function loadService(service: keyof Services) {
  const known = services.get(service);
  if (known) return known;
  if (!root) {
    // Loaded on first use: an executor imports the SDK and never needs it.
    root = new (createRequire(import.meta.url)("protobufjs") as typeof import("protobufjs")).Root();
    root.resolvePath = (_importer, file) => join(import.meta.dirname, file);
  }
  root.loadSync(`taskfleet/v1/${service.replace(/\B[A-Z]/g, "_$&").toLowerCase()}.proto`).resolveAll();
  const schema = root.lookupService(`${PACKAGE}.${service}`);
  const methods = schema.methodsArray.map((method) => [method.name, methodDefinition(service, method)] as const);
  const loaded = { schema, definition: Object.fromEntries(methods) };
  services.set(service, loaded);
  return loaded;
}

export function serviceDefinition(service: keyof Services): ServiceDefinition {
  return loadService(service).definition;
}

/** An RPC's request, for code that walks its fields. */
export function requestType(service: keyof Services, method: string): Type {
  return loadService(service).schema.methods[method]?.resolvedRequestType as Type;
}

function methodDefinition(service: string, method: Method): MethodDefinition<object, object> {
  const [request, response] = [method.resolvedRequestType, method.resolvedResponseType] as [Type, Type];
  const encoder = (type: Type) => (message: object) => type.encode(type.fromObject(message)).finish() as Buffer;
  const decoder = (type: Type) => (bytes: Buffer) => type.toObject(type.decode(bytes), CONVERSION);
  return {
    path: `/${PACKAGE}.${service}/${method.name}`,
    requestStream: Boolean(method.requestStream),
    responseStream: Boolean(method.responseStream),
    requestSerialize: encoder(request),
    requestDeserialize: decoder(request),
    responseSerialize: encoder(response),
    responseDeserialize: decoder(response),
  };
}
