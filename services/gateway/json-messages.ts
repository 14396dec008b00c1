// Between JSON and the API's messages. Both ways go through protobuf, so a handler and its caller see what gRPC gives.
import { readFileSync } from "node:fs";
import { createFileRegistry, type DescMessage, fromBinary, fromJsonString, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import type { MethodDefinition } from "@grpc/grpc-js";
import { FleetError, messageOf } from "../../core/errors.js";
import { PACKAGE, serviceDefinition } from "../../proto/load.js";
import type { ServiceName } from "../../proto/methods.js";

const descriptors = readFileSync(new URL("../../proto/gen/descriptors/taskfleet.binpb", import.meta.url));
const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, descriptors));

export interface JsonCodec {
  /** Takes protobuf's JSON mapping, and refuses an unknown field or a wrong type with INVALID_ARGUMENT. */
  parseRequest(text: string): unknown;
  /** Protobuf's JSON mapping, except that 64-bit integers are numbers. */
  printResponse(response: unknown): string;
}

export function jsonCodec(service: ServiceName, method: string): JsonCodec {
  const wire = serviceDefinition(service)[method] as MethodDefinition<unknown, unknown>;
  const { methods = [] } = registry.getService(`${PACKAGE}.${service}`) ?? {};
  const schema = methods.find(({ name }) => name === method)?.input as DescMessage;
  return {
    parseRequest(text) {
      try {
        return wire.requestDeserialize(Buffer.from(toBinary(schema, fromJsonString(schema, text))));
      } catch (error) {
        throw new FleetError("INVALID_ARGUMENT", `The body is not a ${schema.name} in JSON: ${messageOf(error)}`);
      }
    },
    printResponse: (response) => JSON.stringify(wire.responseDeserialize(wire.responseSerialize(response)), asBase64),
  };
}

function asBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  return Buffer.isBuffer(original) ? original.toString("base64") : value;
}
