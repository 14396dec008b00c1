import type { PlanNode } from "../../core/dataflow/board.js";
import type { Resources } from "../../core/scheduling/resources.js";
import type { Revive } from "../../core/values/handle.js";
import type { Checkpoints } from "./checkpoint.js";
import type { InstanceCall } from "./protocol.js";
import type { Setup } from "./setup.js";

/** An object: a Ref on a fleet. */
export interface Stored {
  readonly id: string;
}

/** What an instance needs from where it runs. */
export interface InstanceHost {
  signal: AbortSignal;
  revive: Revive;
  put(value: unknown): Promise<Stored>;
  get(object: Stored | string): Promise<unknown>;
  /** As `get`, for an object that is known to exist. */
  read(object: Stored): Promise<unknown>;
}

export interface InstanceTask {
  call: InstanceCall;
  /** The instance's state after its previous epoch. */
  state: Stored | null;
  /** The parcels of each input edge. */
  inputs: Stored[][];
  returns: number;
  node: string | undefined;
  resources: Resources;
}

/** What a run needs from where it runs: a fleet, or the caller's own process. */
export interface Host extends InstanceHost {
  /** The same for every attempt at one call of the dataflow. */
  id: string;
  checkpoints: Checkpoints;
  nodes(): Promise<PlanNode[]>;
  /** Runs `setUp` for a new run. Every attempt of a batch gets the first one's answer. */
  setUp(): Promise<Setup>;
  /** Submits the task, which starts when its state and inputs exist, and gives its returns. */
  start(task: InstanceTask): Stored[];
  cancel(objects: Stored[]): Promise<void>;
  free(objects: Stored[]): Promise<void>;
}
