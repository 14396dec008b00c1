import { FleetError, quote } from "../../core/errors.js";
import type { Stream } from "../../proto/gen/index.js";
import type { Arguments } from "../call-types.js";
import type { RemoteFunction } from "../remote-function.js";
import { task } from "../task.js";
import type { FlowBuilder } from "./builder.js";
import type { DataflowOptions, Definition } from "./options.js";
import type { Outputs, ResultOf } from "./output.js";
import type { DataflowPlan } from "./setup.js";

export interface Dataflow<Parameters extends readonly unknown[], Result> extends RemoteFunction<Parameters, Result> {
  /** The plan that a run would follow on the fleet as it is now. */
  plan: (...args: Arguments<Parameters>) => Promise<DataflowPlan>;
  /** Runs the graph in this process, for unit tests. It follows no plan, and its checkpoints end with it. */
  local: (...args: Parameters) => Promise<Result>;
  /** How far the stream with these arguments has come, if it has been started. */
  status: (...args: Parameters) => Promise<Stream | undefined>;
  /** Forgets the checkpoint of the stream with these arguments, so that it next starts from the beginning. */
  reset: (...args: Arguments<Parameters>) => Promise<void>;
}

/** Loaded on first use, so that importing the SDK stays quick. */
const runtime = () => import("./runtime.js");

/**
 * Defines a graph that runs on the fleet. `build` is called in every task of a run, with the run's arguments: it must
 * make the same graph each time, and do nothing else.
 */
export function dataflow<P extends readonly unknown[], R extends Outputs>(
  name: string,
  options: DataflowOptions,
  build: (flow: FlowBuilder, ...args: P) => R,
): Dataflow<P, ResultOf<R>>;
export function dataflow(name: string, options: DataflowOptions, build: Definition["build"]): unknown {
  if (typeof build !== "function") {
    throw new FleetError("INVALID_ARGUMENT", `dataflow(${quote(name)}) needs options and then a function.`);
  }
  const definition = { name, options, build };
  const body =
    (part: "run" | "plan" | "setup" | "instance" | "reset") =>
    async (...args: unknown[]) =>
      (await runtime()).asTask(part, definition, args);
  const { retries, timeout } = options;
  // A stream is meant to outlive any number of machines.
  const { crashRetries = options.mode === "STREAMING" ? -1 : undefined } = options;
  task(`${name}.instance`, { retries, timeout, crashRetries }, body("instance"));
  task(`${name}.setup`, { retries, timeout }, body("setup"));
  return {
    ...task(name, { crashRetries: options.mode === "STREAMING" ? -1 : crashRetries }, body("run")),
    plan: task(`${name}.plan`, body("plan")).run,
    reset: options.mode === "STREAMING" ? task(`${name}.reset`, body("reset")).run : async () => {},
    local: async (...args: unknown[]) => (await runtime()).runLocally(definition, args),
    status: async (...args: unknown[]) => (await runtime()).status(definition, args),
  };
}
