import { FleetError, hasReason, quote } from "../../../core/errors.js";
import { failureOf } from "../../../core/failure.js";
import { randomTaskId } from "../../../core/ids.js";
import { LIMITS } from "../../../core/limits.js";
import { checkName } from "../../../core/names.js";
import { checkStrategy, parseGroupId, toBundles } from "../../../core/scheduling/groups.js";
import { toAmounts } from "../../../core/scheduling/resources.js";
import { Bell } from "../../../core/signals.js";
import type {
  CreateGroupRequest,
  Group,
  GroupChange,
  GroupReply,
  RemoveGroupRequest,
  WaitGroupRequest,
} from "../../../proto/gen/index.js";
import { groupIdOf, type NewGroup, readGroup, type StoredGroup } from "../../store/groups.js";
import { recordGroup } from "../groups/record.js";
import { noSuchGroup } from "../groups/refusals.js";
import type { CallContext } from "../namespace.js";
import { admit } from "../submission/submit.js";
import type { Handlers } from "./handler.js";
import { ownerOf } from "./owner-service.js";

/** About what a bundle takes in Redis. */
const BUNDLE_BYTES = 400;

export const groupService: Handlers<"GroupService"> = {
  CreateGroup: {
    role: "submit",
    unary: async (context, request) => ({ group: toGroup(await create(context, request)) }),
  },
  GetGroup: {
    role: "read",
    async unary(context, { id, name }) {
      const found = name && !id ? await groupIdOf(context.namespace.store, name) : parseGroupId(id);
      if (!found) throw new FleetError("NOT_FOUND", `No placement group is named ${quote(name ?? "")}.`);
      return { group: toGroup(await read(context, found)) };
    },
  },
  WaitGroup: {
    role: "read",
    unary: async (context, request) => ({ group: toGroup(await wait(context, request)) }),
  },
  RemoveGroup: {
    role: "submit",
    unary: remove,
  },
  ListGroups: {
    role: "read",
    async unary({ namespace }, { pageToken = "" }) {
      if (!/^\d{0,15}$/.test(pageToken))
        throw new FleetError("INVALID_ARGUMENT", "The page token is not from a reply.");
      const page = await namespace.store.run("list-groups", { waiting: false, after: pageToken || undefined });
      return { groups: page.groups.map(toGroup), nextPageToken: page.next };
    },
  },
};

/** Serves a change that came on a session. */
export async function changeGroup(context: CallContext, change: GroupChange): Promise<GroupReply> {
  const { number } = change;
  try {
    if (change.create) return { number, group: toGroup(await create(context, change.create)) };
    return { number, ...(await remove(context, change.remove ?? {})) };
  } catch (error) {
    if (!(error instanceof FleetError) || hasReason(error, "UNAVAILABLE", "INTERNAL")) throw error;
    return { number, failure: failureOf(error) };
  }
}

async function remove({ namespace }: CallContext, { id }: RemoveGroupRequest): Promise<object> {
  await namespace.store.run("remove-group", { id: parseGroupId(id) });
  return {};
}

async function create(context: CallContext, request: CreateGroupRequest): Promise<StoredGroup> {
  const { store } = context.namespace;
  const group: NewGroup = {
    id: request.id ? parseGroupId(request.id) : randomTaskId(),
    name: request.name ? checkName(request.name, "A placement group's name") : undefined,
    strategy: checkStrategy(String(request.strategy ?? "PACK").replace("GROUP_STRATEGY_", "")),
    bundles: toBundles((request.bundles ?? []).map((bundle) => bundle.resources ?? {})),
    owner: request.detached ? undefined : ownerOf(context, request.ownerId),
  };
  await admit(context, BUNDLE_BYTES * group.bundles.length);
  const reply = await recordGroup(store, group);
  if (reply === "name-taken") {
    throw new FleetError("ALREADY_EXISTS", `A placement group named ${quote(group.name ?? "")} exists.`);
  }
  if (reply === "too-many") {
    throw new FleetError("OVERLOADED", `The namespace has ${LIMITS.groups} placement groups, its limit. Remove some.`);
  }
  return reply;
}

async function read({ namespace }: CallContext, id: string): Promise<StoredGroup> {
  const group = await readGroup(namespace.store, id);
  if (!group) throw noSuchGroup(id);
  return group;
}

async function wait(context: CallContext, request: WaitGroupRequest): Promise<StoredGroup> {
  const id = parseGroupId(request.id);
  const deadline = performance.now() + (request.timeoutMs ?? Number.POSITIVE_INFINITY);
  const bell = new Bell();
  const ring = () => bell.ring();
  const unsubscribe = await context.namespace.store.overhear(`group:${id}`, { message: ring, resumed: ring });
  try {
    for (;;) {
      const group = await read(context, id);
      const leftMs = deadline - performance.now();
      if (group.state === "CREATED" || group.state === "REMOVED" || leftMs <= 0) return group;
      await bell.sleep(leftMs, context.signal);
      context.signal.throwIfAborted();
    }
  } finally {
    unsubscribe();
  }
}

export function toGroup({ id, name, strategy, bundles, state, nodes, owner, createdAt }: StoredGroup): Group {
  return {
    id,
    name,
    strategy: `GROUP_STRATEGY_${strategy}`,
    bundles: bundles.map((bundle) => ({ resources: toAmounts(bundle) })),
    state: `GROUP_STATE_${state}`,
    nodeIds: nodes,
    detached: !owner,
    createdAtMs: createdAt,
  };
}
