import { randomBytes, randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { FleetError } from "../../core/errors.js";
import { HANDLE } from "../../core/values/handle.js";
import { buildBlueprint } from "./builder.js";
import type { Checkpoint } from "./checkpoint.js";
import type { Host, InstanceTask, Stored } from "./host.js";
import { runInstance } from "./instance.js";
import type { Definition } from "./options.js";
import type { InstanceState, Parcel } from "./protocol.js";
import { copyOf } from "./scratch.js";
import { setUp } from "./setup.js";

/** Outlives a call, as a fleet's objects and checkpoints do. */
export interface LocalStore {
  objects: Map<string, Promise<unknown>>;
  checkpoint: Checkpoint | null;
}

/** Runs a dataflow's tasks in this process, as one node with room for everything. The default parallelism is 2. */
export function localHost(
  definition: Definition,
  args: unknown[],
  store: LocalStore = { objects: new Map(), checkpoint: null },
): Host {
  const { objects } = store;
  /** On a fleet, the values that name these keep them after they are released. */
  const collected = new Set<string>();
  const stop = new AbortController();
  const revive = (_kind: string, id: string) => ({
    id,
    get: () => host.get(id),
    [HANDLE]: { kind: "ref", id, resolve: false },
  });
  const keep = (value: Promise<unknown>): Stored => {
    const id = randomBytes(20).toString("hex");
    // A failure is reported to whoever asks for the object.
    value.catch(() => {});
    objects.set(id, value);
    return revive("ref", id);
  };
  const { parallelism = 2, mode = "BATCH" } = definition.options;
  const roomyNode = () => {
    const needs = buildBlueprint(definition, args, parallelism).vertices.flatMap((v) => Object.keys(v.resources));
    return { id: "local", resources: Object.fromEntries(needs.map((name) => [name, Infinity])) };
  };
  const runTask = async ({ call, state, inputs }: InstanceTask) => {
    const saved = state && host.get(state);
    const parcels = Promise.all(inputs.map((edge) => Promise.all(edge.map((parcel) => host.get(parcel)))));
    const ready = (await Promise.all([saved, parcels, setImmediate()])) as [InstanceState | null, Parcel[][], unknown];
    const own = copyOf(args, revive);
    const returns = await runInstance(definition, host, own, call, ready[0], ready[1]);
    for (const { id } of returns[0].collected) collected.add(id);
    return copyOf(returns, revive);
  };
  const host: Host = {
    id: randomUUID(),
    signal: stop.signal,
    revive,
    put: async (value) => keep(Promise.resolve(copyOf(value, revive))),
    async get(object) {
      const id = typeof object === "string" ? object : object.id;
      if (!objects.has(id)) throw new FleetError("UNKNOWN_REFERENCE", `This process has no object ${id}.`);
      return copyOf(await objects.get(id), revive);
    },
    read: (object) => host.get(object),
    nodes: async () => [roomyNode()],
    setUp: async () => setUp({ ...definition, options: { mode, parallelism } }, args, await host.nodes()),
    start(task) {
      const returns = runTask(task);
      return Array.from({ length: task.returns }, (_, index) => keep(returns.then((values) => values[index])));
    },
    cancel: async () => stop.abort(new FleetError("TASK_CANCELLED", "The run has ended.")),
    async free(freed) {
      for (const { id } of freed) if (!collected.has(id)) objects.delete(id);
    },
    checkpoints: {
      open: async () => store.checkpoint,
      async save(checkpoint) {
        store.checkpoint = checkpoint;
        return [];
      },
    },
  };
  return host;
}
