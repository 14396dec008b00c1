import { runBatch } from "./batch-run.js";
import type { Host } from "./host.js";
import type { Definition } from "./options.js";
import { runStream } from "./stream-run.js";

export function coordinate(definition: Definition, args: unknown[], host: Host): Promise<unknown> {
  return (definition.options.mode === "STREAMING" ? runStream : runBatch)(definition, args, host);
}
