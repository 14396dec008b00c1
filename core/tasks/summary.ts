import { formatSize } from "../units.js";
import { objectOf, type StoredArgument, slotsOf, sourceOf } from "./stored-spec.js";

const MAX_ARGUMENTS = 8;
const MAX_ARGUMENT_LENGTH = 40;

/** A call on one line, for people: `resize(@5f3a09c2, 640)`. Control characters never get through. */
export function summarize(name: string, args: readonly StoredArgument[]): string {
  const shown = args.slice(0, MAX_ARGUMENTS).map(summarizeArgument);
  if (args.length > MAX_ARGUMENTS) shown.push(`… ${args.length - MAX_ARGUMENTS} more`);
  return `${name}(${shown.join(", ")})`.replace(/\p{Cc}+/gu, " ");
}

function summarizeArgument(argument: StoredArgument): string {
  const source = sourceOf(argument);
  const slots = slotsOf(argument).length;
  if (slots > 0) return `<${slots} ${slots === 1 ? "ref" : "refs"}>`;
  const object = objectOf(source);
  if (object) return `@${object.slice(0, 8)}`;
  if (source[0] !== "j") {
    return `<${formatSize(Buffer.byteLength(source.slice(1), "base64"))} of ${source[0] === "r" ? "bytes" : "CBOR"}>`;
  }
  return source.length > MAX_ARGUMENT_LENGTH ? `${source.slice(1, MAX_ARGUMENT_LENGTH)}…` : source.slice(1);
}
