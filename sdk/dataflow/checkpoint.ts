import { FleetError } from "../../core/errors.js";
import type { Epoch } from "./dispatcher.js";
import type { Stored } from "./host.js";
import type { Setup } from "./setup.js";

export const CHECKPOINT_FORMAT = 1;

/** An epoch that every instance but the sinks has committed. */
export interface Delivery extends Epoch {
  /** The sinks' instances that have messages in it, each with its parcels. */
  sinks: [member: number, inputs: Stored[][]][];
  /** What may be released once they have committed. */
  objects: Stored[];
}

/** All that a stream resumes from. Its `epoch` is the last that every instance but the sinks has committed. */
export interface Checkpoint extends Epoch {
  format: number;
  /** The last epoch that every instance has committed. */
  version: number;
  /** How many messages the sources have read, and how many came too late for their window. */
  read: number;
  late: number;
  run: string;
  setup: Setup;
  /** Of the graph: what must not change while its state lives. */
  shape: string;
  /** By member. Sinks have none. */
  states: (Stored | null)[];
  /** The epochs after `version`. */
  deliveries: Delivery[];
  /** The call that saw the stream end. Any other call starts it afresh. */
  endedBy: string | null;
}

/** Where one stream keeps its checkpoint. */
export interface Checkpoints {
  /** Takes the stream over: from now on, saves by whoever had it before are refused. */
  open(): Promise<Checkpoint | null>;
  /** Retains it and all that it names until the next save. Gives the objects that the caller may now release. */
  save(checkpoint: Checkpoint): Promise<Stored[]>;
}

export function checkFormat({ format }: Checkpoint): void {
  if (format <= CHECKPOINT_FORMAT) return;
  throw new FleetError("NEWER_FORMAT", "A newer taskfleet wrote this stream's checkpoint. Upgrade the workers.");
}
