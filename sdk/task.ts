import { FleetError, quote } from "../core/errors.js";
import { NIL_ID } from "../core/ids.js";
import { checkName } from "../core/names.js";
import { ambient, type Definition, type Scope } from "./ambient.js";
import { processClient } from "./connect.js";
import { type TaskOptions, toWireOptions } from "./options.js";
import { type RemoteFunction, remoteFunction } from "./remote-function.js";

export interface Task<Parameters extends readonly unknown[], Result, Returns extends number = 1>
  extends RemoteFunction<Parameters, Result, Returns> {
  /** Calls the function in this process, for unit tests. */
  local: (...args: Parameters) => Result;
}

/** As a constraint, it makes TypeScript infer `[number, string]` where it would infer `(number | string)[]`. */
type Tuple = readonly unknown[] | [];

/** Defines a function that runs on the fleet. Deploy the module that defines it, and import that module to call it. */
export function task<P extends readonly unknown[], R>(name: string, run: (...args: P) => R): Task<P, R>;
export function task<P extends readonly unknown[], R extends Tuple | Promise<Tuple>, const N extends number>(
  name: string,
  options: TaskOptions & { returns: N },
  run: (...args: P) => R,
): Task<P, R, N>;
export function task<P extends readonly unknown[], R, const N extends number = 1>(
  name: string,
  options: TaskOptions & { returns?: N },
  run: (...args: P) => R,
): Task<P, R, N>;
export function task(name: string, ...rest: [Definition["invoke"]] | [TaskOptions, Definition["invoke"]]): unknown {
  const [options, invoke] = rest.length === 1 ? [{}, rest[0]] : rest;
  if (typeof invoke !== "function") throw new FleetError("INVALID_ARGUMENT", `task(${quote(name)}) needs a function.`);
  if ("key" in options || "transient" in options) {
    throw new FleetError("INVALID_ARGUMENT", `Give key and transient to one call of ${quote(name)}, with options().`);
  }
  define({ info: { name, returns: options.returns, options: toWireOptions(options) }, invoke });
  const local = (...args: unknown[]) => ambient.scopes.run(ambient.scopes.getStore() ?? localScope(), invoke, ...args);
  return { ...remoteFunction({ function: name, returns: options.returns ?? 1 }, {}), local };
}

export function define(definition: Definition): void {
  const name = checkName(definition.info.name, "A function's name");
  // A caller may load the same module twice, as test runners do; a deployment may not be ambiguous.
  if (ambient.inExecutor && ambient.functions.has(name)) {
    throw new FleetError("INVALID_ARGUMENT", `Two functions are named ${quote(name)}.`);
  }
  ambient.functions.set(name, definition);
}

function localScope(): Scope {
  return {
    taskId: NIL_ID,
    attempt: 0,
    nodeId: "",
    signal: new AbortController().signal,
    get client() {
      return processClient();
    },
  };
}
