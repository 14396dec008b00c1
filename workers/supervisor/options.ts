import type { LocalPolicy } from "../../core/scheduling/local-policy.js";
import type { Resources } from "../../core/scheduling/resources.js";

export interface WorkerOptions {
  namespace: string;
  name?: string;
  total: Resources;
  /** The environment of executors, with the fleet's own secrets taken out. */
  env: NodeJS.ProcessEnv;
  /** The environment of npm and of install scripts, which lacks also the secrets that tasks are allowed. */
  installEnv: NodeJS.ProcessEnv;
  /** Where the node keeps its cache; it makes a folder of its own in it. */
  cacheDir: string;
  cacheBytes: number;
  /** An executor that has grown past this is replaced when its tasks end. */
  executorBytes: number;
  executorIdleMs: number;
  /** A durable actor that has had no call for this long is unloaded. */
  actorIdleMs: number;
  /** How long a task has to stop after its signal aborts, before its executor is killed. */
  killAfterMs: number;
  createPolicy(): LocalPolicy;
}
