import { FleetError, hasReason, quote } from "../../../core/errors.js";
import { parseId, rowKey, type TaskId } from "../../../core/ids.js";
import type { Profile } from "../../../core/tasks/profile.js";
import { hasEnded, STATE, WAIT } from "../../../core/tasks/states.js";
import { parseFailure } from "../../../core/values/stored.js";
import type { Actor, ActorState, CreateActorRequest, CreateActorResponse } from "../../../proto/gen/index.js";
import type { DescribedActor, Row } from "../../store/scripts.js";
import { noSuchActor } from "../actors.js";
import type { CallContext } from "../namespace.js";
import { cursorOf, pageTokenOf } from "../pages.js";
import type { PreparedTask } from "../submission/prepare.js";
import { submit } from "../submission/submit.js";
import type { Handlers } from "./handler.js";
import { parentOf } from "./task-service.js";

export const actorService: Handlers<"ActorService"> = {
  CreateActor: { role: "submit", unary: createActor },
  GetActor: {
    role: "read",
    async unary({ namespace }, { id = "", name }) {
      const which = name === undefined ? { key: rowKey(parseId<TaskId>(id, "An actor's ID")) } : { name };
      const [found] = (await namespace.store.run("actors", which)).actors;
      if (found) return { actor: toActor(found) };
      throw name === undefined
        ? noSuchActor(id)
        : new FleetError("NOT_FOUND", `No living actor is named ${quote(name)}.`);
    },
  },
  ListActors: {
    role: "read",
    async unary({ namespace }, { pageToken }) {
      const { cursor, actors } = await namespace.store.run("actors", { cursor: cursorOf(pageToken) });
      return { actors: actors.map(toActor), nextPageToken: pageTokenOf(cursor) };
    },
  },
};

async function createActor(context: CallContext, request: CreateActorRequest): Promise<CreateActorResponse> {
  const { className, args, options, counter = 0 } = request;
  const tasks = [{ function: className, args, counter, options: { ...options, actor: options?.actor ?? {} } }];
  try {
    const receipts = await submit(context, { parent: parentOf(request.parentId), tasks, atomic: true });
    return { actorId: (receipts.tasks[0] as PreparedTask).record.id };
  } catch (error) {
    if (!request.getIfExists || !hasReason(error, "ALREADY_EXISTS") || !error.taskId) throw error;
    return { actorId: error.taskId };
  }
}

function toActor({ row, profileText, failure, queued }: DescribedActor): Actor {
  const profile = JSON.parse(profileText) as Profile;
  return {
    id: row.head + row.key,
    className: profile.function,
    name: row.extra.name,
    state: stateOf(row),
    nodeId: row.state === STATE.RUNNING ? row.node : "",
    durable: profile.actor?.durable,
    restarts: row.extra.crashes,
    queuedCalls: queued,
    createdAtMs: row.submittedAt,
    failure: failure && parseFailure(failure),
  };
}

function stateOf({ state, wait }: Row): ActorState {
  if (hasEnded(state)) return "ACTOR_STATE_DEAD";
  if (state === STATE.RUNNING) return "ACTOR_STATE_ALIVE";
  return wait === WAIT.ASLEEP ? "ACTOR_STATE_ASLEEP" : "ACTOR_STATE_PENDING";
}
