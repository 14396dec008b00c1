import { checkOptionNames } from "../core/checks.js";
import { FleetError, hasReason } from "../core/errors.js";
import { hashId, NIL_ID, randomTaskId } from "../core/ids.js";
import { checkName } from "../core/names.js";
import { checkStrategy, type GroupState, type Strategy, toBundles } from "../core/scheduling/groups.js";
import { type Duration, parseDuration } from "../core/units.js";
import { HANDLE, type Handle } from "../core/values/handle.js";
import type { CreateGroupRequest, Group } from "../proto/gen/index.js";
import { ambient, type Scope } from "./ambient.js";
import { currentClient } from "./connect.js";
import { defineHandle } from "./handles.js";
import { type ResourceAmounts, toWireResources } from "./options.js";
import { ownerId } from "./owner.js";

export interface GroupOptions {
  /** Default "PACK". */
  strategy?: Strategy;
  /** Unique in the namespace until the group is removed. `placementGroup.named` finds it. */
  name?: string;
  /** It outlives its creator, until it is removed. */
  detached?: boolean;
}

/** Resources reserved on several nodes at once. Tasks and actors use them with the option `group`. */
export class PlacementGroup implements AsyncDisposable {
  /** The reply that made this handle said CREATED, and the event loop has not turned since. */
  #justCreated = false;

  /** @internal */
  constructor(
    /** 40 hex digits. */
    readonly id: string,
    state?: GroupState,
  ) {
    if (state !== "CREATED") return;
    this.#justCreated = true;
    setImmediate(() => (this.#justCreated = false));
  }

  /** @internal */
  get [HANDLE](): Handle {
    return { kind: "group", id: this.id, resolve: false };
  }

  /** True once the group is CREATED; false when the time is up, or the group is removed. */
  async wait(timeout?: Duration, { signal }: { signal?: AbortSignal } = {}): Promise<boolean> {
    const timeoutMs = timeout === undefined ? undefined : parseDuration(timeout, "The timeout");
    if (this.#justCreated) return true;
    const client = currentClient();
    const ask = () => client.transport.call("GroupService", "WaitGroup", { id: this.id, timeoutMs }, signal);
    return (await client.waiting(() => ask().then(stateOf, removedLongAgo))) === "CREATED";
  }

  state(): Promise<GroupState> {
    return currentClient().transport.call("GroupService", "GetGroup", { id: this.id }).then(stateOf, removedLongAgo);
  }

  /** The node of each bundle, if it has one. */
  async nodes(): Promise<(string | undefined)[]> {
    const { group } = await currentClient().transport.call("GroupService", "GetGroup", { id: this.id });
    return (group?.nodeIds ?? []).map((node) => node || undefined);
  }

  /** Cancels the group's tasks and actors, and returns its resources. Safe to repeat. */
  async remove(): Promise<void> {
    this.#justCreated = false;
    const client = currentClient();
    await client.settled();
    await client.changeGroup({ remove: { id: this.id } });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.remove();
  }

  toJSON(): { group: string } {
    return { group: this.id };
  }
}

defineHandle("group", (id) => new PlacementGroup(id));

/** Records a group, and resolves without waiting for it to fit. Unless it is detached, it ends with its creator. */
export async function placementGroup(
  bundles: readonly ResourceAmounts[],
  options: GroupOptions = {},
): Promise<PlacementGroup> {
  const request = toRequest(bundles, options);
  const client = currentClient();
  const nextId = idsFor(request);
  const owner = options.detached ? undefined : await ownerId();
  for (let tries = ambient.scopes.getStore()?.attempt ?? 0; ; tries--) {
    const id = nextId();
    const state = stateOf({ group: await client.changeGroup({ create: { ...request, id, ownerId: owner } }) });
    // Otherwise it is the group of an earlier attempt, which removed it.
    if (state !== "REMOVED" || tries === 0) return new PlacementGroup(id, state);
  }
}

/** The group with this name. Rejects with NOT_FOUND if there is none. */
placementGroup.named = async (name: string): Promise<PlacementGroup> => {
  const request = { name: checkName(name, "A placement group's name") };
  const { group } = await currentClient().transport.call("GroupService", "GetGroup", request);
  return new PlacementGroup(group?.id ?? "");
};

function toRequest(bundles: readonly ResourceAmounts[], options: GroupOptions): CreateGroupRequest {
  checkOptionNames(options, ["strategy", "name", "detached"], "A placement group");
  const { strategy = "PACK", name, detached } = options;
  if (!Array.isArray(bundles) || !bundles.every((bundle) => typeof bundle === "object" && bundle !== null)) {
    throw new FleetError("INVALID_ARGUMENT", "placementGroup() takes a list of bundles, such as [{ cpu: 1 }].");
  }
  const amounts = bundles.map(toWireResources);
  toBundles(amounts);
  return {
    bundles: amounts.map((resources) => ({ resources })),
    strategy: `GROUP_STRATEGY_${checkStrategy(String(strategy))}`,
    name: name === undefined ? undefined : checkName(name, "A placement group's name"),
    detached,
  };
}

const createdBy = new WeakMap<Scope, number>();

/** A task that is retried asks for the same IDs again, and so finds its groups rather than compete with them. */
function idsFor(request: CreateGroupRequest): () => string {
  const scope = ambient.scopes.getStore();
  if (!scope || scope.taskId === NIL_ID) return randomTaskId;
  const counter = createdBy.get(scope) ?? 0;
  createdBy.set(scope, counter + 1);
  let generation = 0;
  return () => hashId(JSON.stringify(["group", scope.taskId, counter, generation++, request]));
}

function stateOf({ group }: { group?: Group }): GroupState {
  return (group?.state ?? "PENDING").replace("GROUP_STATE_", "") as GroupState;
}

function removedLongAgo(error: unknown): GroupState {
  if (hasReason(error, "NOT_FOUND")) return "REMOVED";
  throw error;
}
