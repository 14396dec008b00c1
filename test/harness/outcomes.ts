import { join } from "node:path";
import { type FleetError, getTask, type Ref } from "taskfleet";
import { linesOf } from "../fixtures/faults.js";
import type { Fleet } from "./fleet.js";
import { until } from "./until.js";

/** The error that reading the Ref gives. */
export function failureOf(ref: Ref): Promise<FleetError> {
  return ref.get().then(
    (value) => Promise.reject(new Error(`Expected a failure, and got ${JSON.stringify(value)}.`)),
    (error: FleetError) => error,
  );
}

export async function reasonOf(ref: Ref): Promise<string> {
  return (await failureOf(ref)).reason;
}

export async function attemptsOf(ref: Ref) {
  return (await getTask(ref)).attempts ?? [];
}

/** Waits until tasks have written this many lines to the file, and returns them. */
export function untilLogged(file: string, count = 1): Promise<string[]> {
  const read = () => (linesOf(file).length >= count ? linesOf(file) : undefined);
  return until(`${file} has ${count} lines`, read, 60_000);
}

/** The file that holds a large put, or a task's large first result. */
export async function blobOf({ store, blobs }: Fleet, { id }: Ref): Promise<string> {
  const [put, result] = await store.hmget("tf:{default}:values", id, id.slice(8));
  return join(blobs, "default", (put ?? result)!.slice(1, 33));
}
