import type { FunctionInfo, TaskOptions } from "../../proto/gen/index.js";
import { wholeNumber } from "../checks.js";
import { FleetError, invalid, quote } from "../errors.js";
import { checkName } from "../names.js";
import { toUnits } from "../scheduling/resources.js";
import { didYouMean } from "../suggest.js";
import { makeProfile, type NamedProfile, nameProfile, type Profile, queueFor } from "../tasks/profile.js";
import { ACTOR_SLOTS, SLOTS_OF_SHARING_ACTOR } from "./slots.js";

const MAX_CONCURRENCY = 1000;
/** A durable actor's call is safe to run again. One that crashes the actor this often is taken to be the cause. */
const DURABLE_CRASH_RETRIES = 20;
const CALL_OPTIONS = ["name", "retries", "crashRetries", "backoffMs", "timeoutMs"];
const NOT_FOR_ACTORS = [
  "retries",
  "crashRetries",
  "timeoutMs",
  "cacheMs",
  "concurrency",
  "concurrencyPerKey",
  "rateLimits",
];

function givenOptions(options: TaskOptions): string[] {
  const isEmpty = (value: unknown) =>
    value === undefined || (value instanceof Object && Object.keys(value).length === 0);
  return Object.entries(options).flatMap(([name, value]) => (isEmpty(value) ? [] : [name]));
}

/** The profile of the task that is an actor's life. */
export function lifeProfile(name: string, version: string, options: TaskOptions): NamedProfile {
  const { durable = false, maxConcurrency = 1, maxRestarts = durable ? -1 : 0, name: actorName } = options.actor ?? {};
  const stray = givenOptions(options).find((option) => NOT_FOR_ACTORS.includes(option));
  if (stray) throw invalid(`The option ${stray} is for tasks and calls, not for the actor ${quote(name)}.`);
  if (actorName !== undefined) checkName(actorName, "An actor's name");
  wholeNumber(maxConcurrency, "maxConcurrency", MAX_CONCURRENCY);
  if (!Number.isInteger(maxRestarts) || maxRestarts < -1) {
    throw invalid(`maxRestarts must be a whole number, or -1 for no limit, not ${maxRestarts}.`);
  }
  if (durable && maxConcurrency > 1) {
    throw invalid("A durable actor runs one call at a time, or its state would commit with other calls half done.");
  }
  const { profile } = makeProfile(name, version, 1, { ...options, crashRetries: maxRestarts });
  // Only an actor that survives a neighbour's crash, and asks for nothing of its own, may share a process.
  const shares = durable && maxRestarts === -1 && Object.keys(options.resources ?? {}).length === 0;
  const { cpu: _default, ...others } = profile.demand;
  const demand = {
    ...(options.resources?.cpu === undefined ? others : profile.demand),
    ...toUnits({ [ACTOR_SLOTS]: shares ? SLOTS_OF_SHARING_ACTOR : 1 }),
  };
  return nameProfile({
    ...profile,
    demand,
    queue: queueFor(demand, profile),
    actor: { durable, maxConcurrency, shares },
  });
}

/** The profile of a call to a method of an actor with this life. It runs in the actor's process and holds nothing. */
export function callProfile(
  life: Profile,
  info: FunctionInfo,
  method: string,
  returns: number,
  options: TaskOptions,
): NamedProfile {
  const { methods = [] } = info;
  if (!methods.includes(method)) {
    const message = `The actor ${quote(life.function)} has no method ${quote(method)}.${didYouMean(method, methods)}`;
    throw new FleetError("FUNCTION_NOT_DEPLOYED", message);
  }
  const stray = givenOptions(options).find((option) => !CALL_OPTIONS.includes(option));
  if (stray) throw invalid(`The option ${stray} does not apply to a call of an actor's method.`);
  const crashRetries = options.crashRetries ?? (life.actor?.durable ? DURABLE_CRASH_RETRIES : 0);
  const { profile } = makeProfile(`${life.function}.${method}`, life.version, returns, { ...options, crashRetries });
  return nameProfile({ ...profile, demand: {}, queue: "", pool: life.pool, runtimeEnv: life.runtimeEnv, method });
}

/** What stands for the function in the ID of a call. */
export function methodIdentity(actorId: string, method: string): string {
  return `${actorId}.${method}`;
}
