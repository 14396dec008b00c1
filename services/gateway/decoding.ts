import type { ServiceDefinition } from "@grpc/grpc-js";
import protobuf, { type Field, type Reader, type Type } from "protobufjs";
import { FleetError, messageOf } from "../../core/errors.js";
import { LIMITS } from "../../core/limits.js";
import { requestType, serviceDefinition } from "../../proto/load.js";
import type { ServiceName } from "../../proto/methods.js";

const LENGTH_DELIMITED = 2;
/** A tag, and a length or a value. */
const LEAST_FIELD_BYTES = 2;

/** A request that cannot be decoded arrives as a FleetError, which admission refuses. grpc-js would say INTERNAL. */
export function withCheckedRequests(service: ServiceName): ServiceDefinition {
  const methods = Object.entries(serviceDefinition(service)).map(([name, method]) => {
    const requestDeserialize = (bytes: Buffer): unknown => {
      try {
        if (bytes.length > LIMITS.partsPerRequest * LEAST_FIELD_BYTES) {
          countParts(requestType(service, name), protobuf.Reader.create(bytes), bytes.length, 0);
        }
        return method.requestDeserialize(bytes);
      } catch (error) {
        if (error instanceof FleetError) return error;
        return new FleetError("INVALID_ARGUMENT", `The request is not valid protobuf: ${messageOf(error)}`);
      }
    };
    return [name, { ...method, requestDeserialize }] as const;
  });
  return Object.fromEntries(methods);
}

/** Two bytes on the wire can be a message of hundreds in memory, so the limit on bytes alone does not protect it. */
function countParts(type: Type, reader: Reader, end: number, before: number): number {
  let count = before;
  while (reader.pos < end) {
    const tag = reader.uint32();
    const field = type.fieldsById[tag >>> 3];
    const inner = field?.map ? undefined : field?.resolvedType;
    const isMessage = inner instanceof protobuf.Type;
    if ((isMessage || field?.repeated || field?.map) && ++count > LIMITS.partsPerRequest) {
      const limit = LIMITS.partsPerRequest;
      throw new FleetError("LIMIT_EXCEEDED", `Messages and list items in one request: over the limit of ${limit}.`);
    }
    // The decoder goes by the field's type and ignores the tag's, so a lie here would hide parts from this count.
    if (field && (tag & 7) !== wireTypeOf(field) && !(field.repeated && (tag & 7) === LENGTH_DELIMITED)) {
      throw new Error(`the field ${field.name} has the wrong wire type`);
    }
    if (isMessage) count = countParts(inner, reader, reader.uint32() + reader.pos, count);
    else reader.skipType(tag & 7);
  }
  return count;
}

function wireTypeOf({ map, type, resolvedType }: Field): number {
  if (map || resolvedType instanceof protobuf.Type) return LENGTH_DELIMITED;
  return protobuf.types.basic[(resolvedType ? "int32" : type) as keyof typeof protobuf.types.basic];
}
