import { lifeProfile } from "../core/actors/profiles.js";
import { FleetError, hasReason, quote } from "../core/errors.js";
import type { TaskOptions as WireOptions } from "../proto/gen/index.js";
import { type ActorHandle, actorHandle, RESERVED_NAMES } from "./actor-handle.js";
import type { Arguments } from "./call-types.js";
import { currentClient } from "./connect.js";
import type { FlowOptions } from "./flow-options.js";
import { mergeCallOptions, type TaskOptions, toWireOptions } from "./options.js";
import { ownerId } from "./owner.js";
import { define } from "./task.js";

type Placement = Omit<
  TaskOptions,
  "name" | "returns" | "retries" | "crashRetries" | "backoff" | "timeout" | "cache" | keyof FlowOptions
>;

/** An actor holds its `resources` for life, and none by default. */
export interface ActorOptions extends Placement {
  /** Unique in the namespace while the actor lives. A named actor outlives its creator. */
  name?: string;
  /** If an actor of this class has the name already, `create` returns that one. */
  getIfExists?: boolean;
  /** How often to run the constructor again after a crash. Default 0, or for a durable actor -1: no limit. */
  maxRestarts?: number;
  /** How many calls may run at once. Default 1, which keeps each caller's calls in order. */
  maxConcurrency?: number;
  /** It outlives its creator. */
  detached?: boolean;
  /** Its state commits with the results of its calls, and is restored after a crash. */
  durable?: boolean;
}

export interface ActorClass<Parameters extends readonly unknown[], Instance> {
  readonly name: string;
  /** Resolves when the actor is recorded. Calls can be made at once; they wait for the constructor. */
  create(...args: Arguments<Parameters>): Promise<ActorHandle<Instance>>;
  /** Finds a living actor of this class by its name. */
  named(name: string): Promise<ActorHandle<Instance>>;
  options(options: ActorOptions): ActorClass<Parameters, Instance>;
}

type Constructor<P extends readonly unknown[] = unknown[], Instance = object> = new (...args: P) => Instance;

/** Defines a class whose instances live on the fleet. It is deployed with its module, as a task is. */
export function actor<P extends readonly unknown[], I>(name: string, type: Constructor<P, I>): ActorClass<P, I>;
export function actor<P extends readonly unknown[], I>(
  name: string,
  options: Omit<ActorOptions, "name" | "getIfExists">,
  type: Constructor<P, I>,
): ActorClass<P, I>;
export function actor(name: string, ...rest: [Constructor] | [ActorOptions, Constructor]): unknown {
  const [options, Type] = rest.length === 1 ? [{}, rest[0]] : rest;
  if (typeof Type !== "function" || !Type.prototype) {
    throw new FleetError("INVALID_ARGUMENT", `actor(${quote(name)}) needs a class.`);
  }
  const info = { name, isActor: true, methods: methodsOf(name, Type), options: toWire(name, options) };
  define({ info, invoke: (...args) => new Type(...args) });
  return actorClass(name, options);
}

function actorClass(className: string, options: ActorOptions): ActorClass<unknown[], object> {
  const wire = toWire(className, options);
  return {
    name: className,
    async create(...args) {
      const client = currentClient();
      const owned = options.name === undefined && !options.detached;
      const withOwner = owned ? { ...wire, actor: { ...wire.actor, ownerId: await ownerId() } } : wire;
      try {
        return actorHandle(await client.record({ function: className, returns: 1, options: withOwner }, args));
      } catch (error) {
        if (!options.getIfExists || !hasReason(error, "ALREADY_EXISTS") || !error.taskId) throw error;
        return actorHandle(error.taskId);
      }
    },
    async named(name) {
      const { actor: found = {} } = await currentClient().transport.call("ActorService", "GetActor", { name });
      if (found.className === className) return actorHandle(found.id ?? "");
      throw new FleetError(
        "NOT_FOUND",
        `The actor named ${quote(name)} is of the class ${quote(found.className ?? "")}.`,
      );
    },
    options: (more) => actorClass(className, mergeCallOptions(options, more)),
  };
}

function toWire(className: string, options: ActorOptions): WireOptions {
  const { name, getIfExists: _local, maxRestarts, maxConcurrency, detached, durable, ...placement } = options;
  const wire = { ...toWireOptions(placement), actor: { name, maxRestarts, maxConcurrency, detached, durable } };
  lifeProfile(className, "", wire);
  return wire;
}

function methodsOf(className: string, Type: Constructor): string[] {
  const names = new Set<string>();
  for (let type = Type.prototype; type && type !== Object.prototype; type = Object.getPrototypeOf(type)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(type))) {
      if (typeof value === "function") names.add(name);
    }
  }
  const clash = ["id", "kill", "then"].find((name) => names.has(name));
  if (clash) {
    throw new FleetError(
      "INVALID_ARGUMENT",
      `Rename the method ${clash} of ${quote(className)}: its handle needs that name.`,
    );
  }
  return [...names].filter((name) => !(RESERVED_NAMES as readonly string[]).includes(name));
}
