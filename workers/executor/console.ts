import { activeTraceparent } from "../../sdk/active-span.js";
import { ambient } from "../../sdk/ambient.js";
import { Attempt } from "./attempt.js";
import type { Link } from "./link.js";

const ENTRY_LENGTH = 16 * 1024;
/** While the supervisor is this far behind, output is not copied to it. */
const BACKLOG_BYTES = 4 * 1024 * 1024;

/** Copies to the supervisor what tasks write to standard output and standard error. It still goes there too. */
export function captureConsole(link: Link): void {
  for (const name of ["stdout", "stderr"] as const) {
    // Node makes these streams on first use, which an executor that prints nothing need not pay for.
    const original = Object.getOwnPropertyDescriptor(process, name) as PropertyDescriptor;
    const get = () => {
      const stream = original.get?.call(process) as NodeJS.WriteStream;
      Object.defineProperty(process, name, original);
      tap(stream, name === "stderr", link);
      return stream;
    };
    Object.defineProperty(process, name, { ...original, get });
  }
}

function tap(stream: NodeJS.WriteStream, stderr: boolean, link: Link): void {
  const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
    const accepted = write(chunk, ...rest);
    const scope = ambient.scopes.getStore();
    if (!(scope instanceof Attempt) || scope.ending || link.backlogBytes > BACKLOG_BYTES) return accepted;
    const start = chunk.slice(0, ENTRY_LENGTH);
    const text = typeof start === "string" ? start : Buffer.from(start).toString();
    const cut = chunk.length > ENTRY_LENGTH ? "… (cut)\n" : "";
    const entry = {
      timeMs: Date.now(),
      stderr: stderr || undefined,
      text: text + cut,
      traceparent: activeTraceparent(),
    };
    link.sendNow({ kind: "log", attempt: scope.assignment.handle, entry });
    return accepted;
  };
}
