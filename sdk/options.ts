import { checkOptionNames } from "../core/checks.js";
import { FleetError } from "../core/errors.js";
import { checkLimit, LIMITS } from "../core/limits.js";
import { checkName } from "../core/names.js";
import { checkWeightAmounts } from "../core/tasks/flow.js";
import { makeProfile } from "../core/tasks/profile.js";
import { type Duration, parseDuration, parseSize, type Size } from "../core/units.js";
import type { TaskOptions as WireOptions } from "../proto/gen/index.js";
import { type FlowOptions, parseTime, toWireRateLimit } from "./flow-options.js";
import { overrideRuntimeEnv, type RuntimeEnv, toWireEnv } from "./runtime-env.js";

export interface ResourceAmounts {
  /** Default 1. Tasks with a fraction share executors. */
  cpu?: number;
  memory?: Size;
  gpu?: number;
  [name: string]: number | string | undefined;
}

/** How a function's tasks run. Give them where it is defined, or for one call. */
export interface TaskOptions extends FlowOptions {
  /** A label for people. */
  name?: string;
  /** How many results it returns, as an array. Each gets its own Ref. */
  returns?: number;
  resources?: ResourceAmounts;
  /** How often to run again after a thrown error or a timeout. Default 0; -1 is unlimited. */
  retries?: number;
  /** How often to run again after its executor or node died. Default 3; with 0 and no `retries` it runs at most once. */
  crashRetries?: number;
  /** The wait before the first retry, which doubles with each further one. Default 250 ms. */
  backoff?: Duration;
  /** How long one attempt may run. */
  timeout?: Duration;
  /** Reuse for this long any caller's result for the same function, deployed version and arguments. */
  cache?: Duration;
  /** The ID of the node to run on while it is alive. */
  node?: string;
  /** With `node`: fail rather than run elsewhere. */
  strictNode?: boolean;
  /** Variables, npm packages and files. Each environment has its own executors. */
  runtimeEnv?: RuntimeEnv;
  /** Run on what this placement group has reserved: its handle, or its ID. */
  group?: { readonly id: string } | string;
  /** With `group`: the index of the bundle. Default -1, which is any. */
  bundle?: number;
  /** Give such tasks to the nodes in turn, rather than to whichever has room first. */
  spread?: boolean;
}

export interface CallOptions extends TaskOptions {
  /** Makes the call idempotent: the same key and arguments are the same task, from any process. */
  key?: string;
  /** Release its results as soon as no unfinished task needs them. They cannot be read after that. */
  transient?: boolean;
}

type Converters = { [Name in keyof Required<CallOptions>]: (value: Required<CallOptions>[Name]) => WireOptions };

/** Each option's part of the proto message. Those that travel in the spec itself have none. */
const CONVERTERS: Converters = {
  name: (name) => ({ name: checkName(name, "A task's name") }),
  resources: (amounts) => ({ resources: toWireResources(amounts) }),
  retries: (retries) => ({ retries }),
  crashRetries: (crashRetries) => ({ crashRetries }),
  backoff: (backoff) => ({ backoffMs: Math.min(parseDuration(backoff, "backoff"), 2 ** 32 - 1) }),
  timeout: (timeout) => ({ timeoutMs: parseDuration(timeout, "timeout") }),
  cache: (cache) => ({ cacheMs: parseDuration(cache, "cache") }),
  node: (nodeId) => ({ nodeId }),
  strictNode: (strictNode) => ({ strictNode }),
  runtimeEnv: (runtimeEnv) => ({ runtimeEnv: toWireEnv(runtimeEnv) }),
  priority: (priority) => ({ priority }),
  delay: (delay) => ({ delayMs: parseDuration(delay, "delay") }),
  startAt: (time) => ({ startAtMs: parseTime(time, "startAt") }),
  startWithin: (duration) => ({ startWithinMs: parseDuration(duration, "startWithin") }),
  startBy: (time) => ({ startByMs: parseTime(time, "startBy") }),
  concurrency: (concurrency) => ({ concurrency }),
  concurrencyPerKey: (concurrencyPerKey) => ({ concurrencyPerKey }),
  rateLimits: (limits) => ({ rateLimits: limits.map(toWireRateLimit) }),
  limitKey: (key) => ({ limitKey: checkName(key, "A limit key") }),
  fairnessKey: (key) => ({ fairnessKey: checkName(key, "A fairness key") }),
  weights: (weights) => ({ weights: checkWeightAmounts(weights) }),
  group(group) {
    const groupId = typeof group === "string" ? group : group?.id;
    if (groupId) return { groupId };
    throw new FleetError("INVALID_ARGUMENT", "The option group takes what `await placementGroup(…)` gives.");
  },
  bundle: (bundle) => ({ bundle }),
  spread: (spread) => ({ spread }),
  transient: () => ({}),
  returns(count) {
    if (Number.isInteger(count) && count >= 1) return {};
    throw new FleetError("INVALID_ARGUMENT", `returns must be a whole number from 1, not ${count}.`);
  },
  key(key) {
    if (typeof key !== "string" || key === "" || !key.isWellFormed()) {
      throw new FleetError("INVALID_ARGUMENT", "A key must be text, and not empty.");
    }
    checkLimit(key.length, LIMITS.keyLength, "Characters in a key");
    return {};
  },
};

const NAMES = Object.keys(CONVERTERS);

/** Checks the options as the gateway will, and converts them. Returns nothing if there are none to send. */
export function toWireOptions(options: CallOptions): WireOptions | undefined {
  checkOptionNames(options, NAMES, "A task");
  const wire: WireOptions = {};
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined) Object.assign(wire, CONVERTERS[name as keyof Converters](value as never));
  }
  const isEmpty = Object.keys(wire).length === 0;
  if (!isEmpty || options.returns) makeProfile("", "", options.returns ?? 1, wire);
  return isEmpty ? undefined : wire;
}

export function toWireResources(amounts: ResourceAmounts): Record<string, number> {
  const entries = Object.entries(amounts).filter(([, amount]) => amount !== undefined);
  return Object.fromEntries(
    entries.map(([name, amount]) => [
      name,
      name === "memory" ? parseSize(amount as Size, "memory") : (amount as number),
    ]),
  );
}

export function mergeCallOptions(base: CallOptions, over: CallOptions): CallOptions {
  const merged = { ...base, ...over };
  if (base.resources && over.resources) merged.resources = { ...base.resources, ...over.resources };
  if (base.runtimeEnv && over.runtimeEnv) merged.runtimeEnv = overrideRuntimeEnv(base.runtimeEnv, over.runtimeEnv);
  return merged;
}
