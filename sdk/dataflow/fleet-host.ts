import type { PlanNode } from "../../core/dataflow/board.js";
import { keyId } from "../../core/dataflow/keys.js";
import { hashId } from "../../core/ids.js";
import { type Resources, toAmounts, toUnits } from "../../core/scheduling/resources.js";
import { decodeValue } from "../../core/values/codec.js";
import { currentClient } from "../connect.js";
import { context } from "../context.js";
import { nodes } from "../fleet.js";
import { reviveHandle } from "../handles.js";
import { free, put } from "../objects.js";
import { type Ref, ref } from "../ref.js";
import { remote } from "../remote-function.js";
import type { Checkpoint, Checkpoints } from "./checkpoint.js";
import type { Host, InstanceHost } from "./host.js";
import type { Definition } from "./options.js";
import type { Setup } from "./setup.js";

/** A worker declares its `disk` in these, since a resource is at most a billion. */
const DISK_UNIT_BYTES = 1024 * 1024;

export function streamName(dataflow: string, args: unknown[]): string {
  return `${dataflow}/${hashId<string>(JSON.stringify(keyId(args))).slice(0, 24)}`;
}

export async function planNodes(): Promise<PlanNode[]> {
  return (await nodes())
    .filter(({ draining }) => !draining)
    .map(({ id = "", total: { disk, ...rest } = {} }) => ({
      id,
      resources: { ...toUnits(rest), ...(disk === undefined ? {} : { disk: disk * DISK_UNIT_BYTES }) },
    }));
}

export function instanceHost(): InstanceHost {
  const { signal } = context();
  return {
    signal,
    revive: reviveHandle,
    put,
    get: (object) => (typeof object === "string" ? ref(object) : (object as Ref)).get(),
    // `get` would give the CPU back, and the node would start another instance, with buffers of its own, beside this one.
    read: async ({ id }) => decodeValue(await currentClient().transport.download(id, signal), reviveHandle),
  };
}

/** For the task that coordinates a run. */
export async function fleetHost({ name }: Definition, args: unknown[]): Promise<Host> {
  const argsObject = await put(args);
  const host = instanceHost();
  return {
    ...host,
    id: context().taskId,
    get checkpoints() {
      return checkpointsOf(streamName(name, args));
    },
    nodes: planNodes,
    setUp: () => remote(`${name}.setup`).run(argsObject) as Promise<Setup>,
    start({ call, state, inputs, returns, node, resources }) {
      const label = `${call.stage.join(" + ").slice(0, 200)} [${call.index}]`.toWellFormed();
      // Transient, so that whatever is not released earlier goes when the run ends, however it ends.
      const options = { name: label, returns, node, resources: demandOf(resources), transient: true };
      return remote(`${name}.instance`, options).remote(argsObject, call, state, inputs) as unknown as Ref[];
    },
    async cancel(objects) {
      // When the run itself is cancelled, so are its children.
      if (!host.signal.aborted) await Promise.allSettled(objects.map((object) => (object as Ref).cancel()));
    },
    free: (objects) => free(objects as Ref[]),
  };
}

function checkpointsOf(name: string): Checkpoints {
  const { transport } = currentClient();
  return {
    async open() {
      const { checkpointId } = await transport.call("DataflowService", "OpenStream", { name });
      return checkpointId ? ref<Checkpoint>(checkpointId).get() : null;
    },
    async save(checkpoint) {
      const { version, read, late, endedBy } = checkpoint;
      const object = await put(checkpoint);
      const progress = { version, read, late, ended: endedBy !== null };
      await transport.call("DataflowService", "SaveCheckpoint", { name, checkpointId: object.id, progress });
      return [object];
    },
  };
}

/** What a task asks for. The plan alone accounts for disk, and amounts above 1 are whole. */
function demandOf(resources: Resources): Record<string, number> {
  const amounts = Object.entries(toAmounts(resources)).filter(([name, amount]) => name !== "disk" && amount > 0);
  return Object.fromEntries(amounts.map(([name, amount]) => [name, amount > 1 ? Math.ceil(amount) : amount]));
}
