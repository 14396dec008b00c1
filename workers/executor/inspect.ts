// Loads a bundle as an executor would, and tells the process that forked this one which functions it defines.
import { failureOf } from "../../core/failure.js";
import type { Failure, FunctionInfo } from "../../proto/gen/index.js";
import { ambient } from "../../sdk/ambient.js";
import { loadBundle } from "./load.js";

export type Inspection = { functions: FunctionInfo[] } | { failure: Failure };

const inspection = await loadBundle(process.argv[2] ?? "").then(
  (): Inspection => ({ functions: [...ambient.functions.values()].map((definition) => definition.info) }),
  (error: unknown): Inspection => ({ failure: { ...failureOf(error), thrown: undefined } }),
);
process.send?.(inspection, () => process.exit(0));
