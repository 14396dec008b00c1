import { readdirSync, readFileSync } from "node:fs";
import type { Server } from "@grpc/grpc-js";
import { fromJSON, type MessageTypeDefinition } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";

const DESCRIPTORS = new URL("../../proto/gen/descriptors/", import.meta.url);
/** A FileDescriptorSet, with each file left as bytes. */
const FILE_SET = { nested: { FileSet: { fields: { file: { id: 1, rule: "repeated", type: "bytes" } } } } };

/**
 * Serves the descriptors that buf compiled, comments included. Those that proto-loader derives misname map entries, and
 * strict clients such as grpcurl refuse them.
 */
export function addReflection(server: Server): void {
  const fileSet = fromJSON(FILE_SET).FileSet as MessageTypeDefinition<object, { file: Buffer[] }>;
  const files = readdirSync(DESCRIPTORS).flatMap(
    (name) => fileSet.deserialize(readFileSync(new URL(name, DESCRIPTORS))).file,
  );
  new ReflectionService({ all: { ...fileSet, fileDescriptorProtos: files } }).addToServer(server);
}
