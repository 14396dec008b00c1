import { FleetError, quote } from "../core/errors.js";
import { parseJsonExactly } from "../core/values/json-text.js";
import type { Value } from "../proto/gen/index.js";

/** A function's argument, as it is written on the command line. */
export function jsonArgument(json: string, position: number): Value {
  try {
    parseJsonExactly(json);
    return { json };
  } catch (error) {
    if (error instanceof RangeError)
      throw new FleetError("INVALID_ARGUMENT", `Argument ${position}: ${error.message}.`);
    throw new FleetError(
      "INVALID_ARGUMENT",
      `Argument ${position} is not JSON: ${quote(json)}. Text needs quotes that the shell leaves alone: '"like this"'.`,
    );
  }
}
