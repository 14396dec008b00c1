import { FleetError, quote } from "../core/errors.js";
import type { Value } from "../proto/gen/index.js";

/** A function's argument, as it is written on the command line. */
export function jsonArgument(json: string, position: number): Value {
  try {
    JSON.parse(json);
    return { json };
  } catch {
    throw new FleetError(
      "INVALID_ARGUMENT",
      `Argument ${position} is not JSON: ${quote(json)}. Text needs quotes that the shell leaves alone: '"like this"'.`,
    );
  }
}
