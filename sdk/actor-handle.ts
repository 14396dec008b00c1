import { parseId, type TaskId } from "../core/ids.js";
import { HANDLE, type Handle } from "../core/values/codec.js";
import { currentClient } from "./connect.js";
import { defineHandle } from "./handles.js";
import { type RemoteFunction, remoteFunction } from "./remote-function.js";

/** What every handle has, besides its actor's methods. */
export interface ActorControl {
  /** 40 hex digits; also the ID of the task that is the actor's life. */
  readonly id: string;
  readonly isHandle: true;
  /** Ends the actor for good. Its unfinished calls fail with ACTOR_DIED, and its name is free again. */
  kill(): Promise<void>;
}

/** These belong to the handle or to durability, so no caller can call a method of that name. */
export const RESERVED_NAMES = [
  "id",
  "isHandle",
  "kill",
  "then",
  "toJSON",
  "constructor",
  "snapshot",
  "restore",
] as const;

type Method = (...args: never[]) => unknown;

/** A reference to an actor. It can be passed to tasks and to other actors. */
export type ActorHandle<Instance> = ActorControl & {
  readonly [Name in Exclude<keyof Instance, (typeof RESERVED_NAMES)[number]> as Instance[Name] extends Method
    ? Name
    : never]: Instance[Name] extends (...args: infer P) => infer R ? RemoteFunction<P, R> : never;
};

class Control implements ActorControl {
  readonly isHandle = true;

  constructor(readonly id: string) {}

  get [HANDLE](): Handle {
    return { kind: "actor", id: this.id, resolve: false };
  }

  async kill(): Promise<void> {
    const client = currentClient();
    await client.settled();
    await client.transport.call("TaskService", "Cancel", { ids: [this.id] });
  }

  toJSON(): { actor: string } {
    return { actor: this.id };
  }
}

/** The handle of the actor with this ID. Whether it names one shows when it is called. */
export function actorHandle<Instance = Record<string, (...args: unknown[]) => unknown>>(
  id: string,
): ActorHandle<Instance> {
  const actorId = parseId<TaskId>(id, "An actor's ID");
  const methods = new Map<string, unknown>();
  return new Proxy(new Control(actorId), {
    get(control, name) {
      if (typeof name === "symbol" || name in control || name === "then") return Reflect.get(control, name) as unknown;
      if (!methods.has(name)) methods.set(name, remoteFunction({ function: name, returns: 1, actorId }, {}));
      return methods.get(name);
    },
  }) as unknown as ActorHandle<Instance>;
}

defineHandle("actor", actorHandle);
