import { hash } from "node:crypto";
import type { TaskOptions } from "../../proto/gen/index.js";
import { FleetError } from "../errors.js";
import { checkLimit, LIMITS } from "../limits.js";
import { type Membership, membershipOf } from "../scheduling/groups.js";
import { type Resources, toAmounts, toUnits, UNIT } from "../scheduling/resources.js";
import { type FlowProfile, flowProfile } from "./flow.js";
import { mergeRuntimeEnvs, redactRuntimeEnv, type SealedEnv, sealRuntimeEnv, unsealRuntimeEnv } from "./runtime-env.js";

/** All that many tasks have in common: the function, its version and how it runs. Stored once, as JSON. */
export interface Profile extends FlowProfile {
  function: string;
  version: string;
  returns: number;
  demand: Resources;
  /** The placement group that it runs in, and the index of its bundle there. */
  group?: string;
  bundle?: number;
  /** The queue for tasks with this demand: a shared one, or one of the group's. */
  queue: string;
  /** Names the executors that can run it. */
  pool: string;
  /** What it has over the runtime environment of its deployment. It holds secrets: never show it. */
  runtimeEnv?: SealedEnv;
  retries: number;
  crashRetries: number;
  backoffMs: number;
  timeoutMs: number;
  /** Present if the task is an actor's life. With `shares`, its process hosts other actors too. */
  actor?: { durable: boolean; maxConcurrency: number; shares: boolean };
  /** Present if the task is a call to an actor. */
  method?: string;
}

export interface NamedProfile {
  id: string;
  text: string;
  profile: Profile;
}

export const DEFAULT_DEMAND: Resources = { cpu: UNIT };

/** Checks the options, which are a function's own overridden by a call's, and fills in the defaults. */
export function makeProfile(name: string, version: string, returns: number, options: TaskOptions): NamedProfile {
  checkLimit(returns, LIMITS.returnsPerTask, "Returns of one task");
  const demand = toUnits({ cpu: 1, ...options.resources });
  const runtimeEnv = sealRuntimeEnv(options.runtimeEnv);
  const member = membershipOf(options);
  return nameProfile({
    function: name,
    version,
    returns,
    demand,
    pool: runtimeEnv ? `${version}:${hash("sha256", runtimeEnv).slice(0, 32)}` : version,
    runtimeEnv,
    ...member,
    queue: queueFor(demand, member),
    retries: retryCount(options.retries ?? 0, "retries"),
    crashRetries: retryCount(options.crashRetries ?? 3, "crashRetries"),
    backoffMs: options.backoffMs ?? 250,
    timeoutMs: options.timeoutMs ?? 0,
    ...flowProfile(name, options),
  });
}

export function nameProfile(profile: Profile): NamedProfile {
  const text = JSON.stringify(profile);
  return { id: hash("sha256", text, "base64url").slice(0, 10), text, profile };
}

/** The same call on another deployment: what it left to its function, which had `before`, comes from `after`. */
export function rebaseProfile(profile: Profile, before: Profile, after: Profile): Profile {
  const fields = Object.keys({ ...before, ...profile }) as (keyof Profile)[];
  const own = fields.filter((field) => JSON.stringify(profile[field]) !== JSON.stringify(before[field]));
  const rebased: Profile = { ...after, ...Object.fromEntries(own.map((field) => [field, profile[field]])) };
  // A queue stands for a demand, in a group or not.
  if (own.includes("queue")) rebased.demand = profile.demand;
  return { ...rebased, pool: rebased.pool.replace(before.version, after.version) };
}

/** Field by field, and resources name by name. An absent field overrides nothing. */
export function mergeOptions(base: TaskOptions | undefined, over: TaskOptions | undefined): TaskOptions {
  const given = Object.entries(over ?? {}).filter(([, value]) => value !== undefined);
  const actor = base?.actor && over?.actor ? { actor: { ...base.actor, ...over.actor } } : {};
  return {
    ...base,
    ...Object.fromEntries(given),
    ...actor,
    resources: { ...base?.resources, ...over?.resources },
    runtimeEnv: mergeRuntimeEnvs(base?.runtimeEnv, over?.runtimeEnv),
  };
}

/** The options that a profile stands for, as GetTask shows them. */
export function optionsOf({
  demand,
  retries,
  crashRetries,
  backoffMs,
  timeoutMs,
  priority,
  runtimeEnv,
}: Profile): TaskOptions {
  return {
    resources: toAmounts(demand),
    retries,
    crashRetries,
    backoffMs,
    timeoutMs,
    priority,
    runtimeEnv: redactRuntimeEnv(unsealRuntimeEnv(runtimeEnv)),
  };
}

export function queueFor(demand: Resources, { group, bundle }: Membership = {}): string {
  const name = hash("sha256", JSON.stringify(demand)).slice(0, 12);
  return group ? `group-${group}-${bundle}-${name}` : `shared-${name}`;
}

/** Such a task is never batched, never shares a running executor, and is never run again to rebuild a result. */
export function runsOnce(profile: Profile): boolean {
  return profile.crashRetries === 0;
}

function retryCount(count: number, what: string): number {
  if (Number.isInteger(count) && count >= -1) return count;
  throw new FleetError("INVALID_ARGUMENT", `${what} must be a whole number, or -1 for no limit, not ${count}.`);
}
