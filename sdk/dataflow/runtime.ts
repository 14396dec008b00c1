// The bodies of the functions that a dataflow is deployed as.
import { FleetError } from "../../core/errors.js";
import type { Stream } from "../../proto/gen/index.js";
import { currentClient } from "../connect.js";
import { context } from "../context.js";
import { doNotRetry, retryAdviceOf, retryAfter } from "../retry.js";
import { coordinate } from "./coordinator.js";
import { fleetHost, instanceHost, planNodes, streamName } from "./fleet-host.js";
import { runInstance } from "./instance.js";
import { localHost } from "./local-host.js";
import type { Definition } from "./options.js";
import type { InstanceCall, InstanceState, Parcel } from "./protocol.js";
import { setUp, showPlan } from "./setup.js";

const PARTS = {
  // The coordinator only ever waits, so it holds no CPU.
  run: (definition: Definition, args: unknown[]) =>
    currentClient().waiting(async () => coordinate(definition, args, await fleetHost(definition, args))),
  plan: async (definition: Definition, args: unknown[]) => showPlan(definition, args, await planNodes()),
  setup: async (definition: Definition, [args]: unknown[]) => setUp(definition, args as unknown[], await planNodes()),
  instance: (definition: Definition, args: unknown[]) =>
    runInstance(definition, instanceHost(), ...(args as [unknown[], InstanceCall, InstanceState | null, Parcel[][]])),
  async reset({ name }: Definition, args: unknown[]) {
    await currentClient().transport.call("DataflowService", "ResetStream", { name: streamName(name, args) });
    return null;
  },
};

/** An error that names its task reaches the caller as it is: with its reason, and the user's error as its cause. */
export async function asTask(part: keyof typeof PARTS, definition: Definition, args: unknown[]): Promise<unknown> {
  try {
    return await PARTS[part](definition, args);
  } catch (error) {
    if (!(error instanceof FleetError) || error.taskId !== undefined) throw error;
    const { reason, message, cause } = error;
    const named = new FleetError(reason, message, { cause, taskId: context().taskId });
    const advice = retryAdviceOf(cause);
    throw advice === undefined ? named : advice === false ? doNotRetry(named) : retryAfter(named, advice);
  }
}

export function runLocally(definition: Definition, args: unknown[]): Promise<unknown> {
  return coordinate(definition, args, localHost(definition, args));
}

export async function status({ name }: Definition, args: unknown[]): Promise<Stream | undefined> {
  const request = { prefix: streamName(name, args) };
  return (await currentClient().transport.call("DataflowService", "ListStreams", request)).streams?.[0];
}
