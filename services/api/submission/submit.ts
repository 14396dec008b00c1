// The one way in for tasks and puts, from gRPC clients and from running tasks alike.

import { FleetError, quote } from "../../../core/errors.js";
import type { ObjectId, TaskId } from "../../../core/ids.js";
import { checkLimit, LIMITS } from "../../../core/limits.js";
import { allows } from "../../../core/roles.js";
import { describeResources } from "../../../core/scheduling/resources.js";
import { GATE } from "../../../core/tasks/gate.js";
import { formatSize } from "../../../core/units.js";
import type { SessionPut, TaskSpec } from "../../../proto/gen/index.js";
import { tracer } from "../../host/tracing.js";
import { PRESSURE } from "../../store/memory.js";
import { liveNodes } from "../../store/queries.js";
import type { Exception, PutRecord, Submission } from "../../store/scripts.js";
import { noSuchActor } from "../actors.js";
import type { Release } from "../catalog.js";
import { explainRefusal } from "../groups/refusals.js";
import type { CallContext } from "../namespace.js";
import { missingObject } from "../objects/missing.js";
import { describeShortage } from "../tasks/waiting.js";
import { type PreparedTask, preparePut, prepareTask } from "./prepare.js";
import { record } from "./record.js";
import { Spill } from "./spill.js";
import { endTaskSpans } from "./tracing.js";

export interface Order {
  /** Ignored for a running task, which is its own parent. */
  parent: TaskId;
  tasks: readonly TaskSpec[];
  puts?: readonly SessionPut[];
  /** Record all the tasks or none, and throw the first refusal. */
  atomic: boolean;
  /** The time of the schedule's tick that these tasks are. */
  tickMs?: number;
  /** Called before the task is recorded, so that a subscription cannot miss its result. */
  expect?(task: PreparedTask): void;
  /** For an atomic order: one more task, made once the IDs of the others are known. Its values are not spilled. */
  closing?(others: readonly PreparedTask[]): Promise<TaskSpec>;
  /** What a refusal calls the task at this position. */
  nameOf?(position: number): string;
}

export interface Receipts {
  /** In order. A task that could not even be given an ID is its error. */
  tasks: (PreparedTask | FleetError)[];
  /** By position: the tasks that existed already, and the refusals. */
  duplicates: Set<number>;
  refusedTasks: Map<number, FleetError>;
  refusedPuts: Map<number, FleetError>;
  warnings: string[];
}

/** What a row takes in Redis beyond its arguments. */
const ROW_BYTES = 400;

/** Resolves when what was accepted is on disk. Safe to repeat with the same parent and counters. */
export async function submit(context: CallContext, order: Order): Promise<Receipts> {
  const { catalog, store } = context.namespace;
  const { tasks, puts = [] } = order;
  checkLimit(tasks.length + puts.length, LIMITS.tasksPerRequest, "Tasks and puts in one request");
  const spill = new Spill();
  for (const task of tasks) if (task.args) spill.add(task.args);
  for (const put of puts) if (put.value) spill.add([put.value]);
  await admit(context, spill.inlineBytes + ROW_BYTES * (tasks.length + puts.length));
  await spill.write(store);

  let release = await (context.task ? catalog.release(context.task.version) : catalog.current());
  // The function may have been deployed a moment ago.
  if (!context.task && tasks.some((task) => !task.actorId && !release.has(task.function ?? "")))
    release = await catalog.refresh();
  for (;;) {
    const receipts = await submitOn(release, context, order);
    if (receipts) return receipts;
    release = await catalog.refresh();
  }
}

/** Refuses what Redis has no room for. */
export async function admit({ namespace, task }: CallContext, bytes: number): Promise<void> {
  const { memory } = namespace.store.shard;
  const share = (await memory.share(bytes)) + bytes / memory.ceilingBytes;
  if (share < (task ? PRESSURE.refuseChildren : PRESSURE.refuseClients)) return;
  const [used, ceiling] = [formatSize(memory.usedBytes), formatSize(memory.ceilingBytes)];
  throw new FleetError(
    "STORE_FULL",
    `Redis holds ${used} of its ${ceiling} and has no room for ${formatSize(bytes)} more. ` +
      "Let running work finish, free results that are no longer needed, or raise its maxmemory.",
  );
}

/** Returns nothing if `release` is no longer current. */
async function submitOn(release: Release, context: CallContext, order: Order): Promise<Receipts | undefined> {
  const { namespace, task: caller } = context;
  const receipts: Receipts = {
    tasks: [],
    duplicates: new Set(),
    refusedTasks: new Map(),
    refusedPuts: new Map(),
    warnings: [],
  };
  const parent = caller?.id ?? order.parent;
  const depth = caller ? caller.depth + 1 : 0;
  const methods = order.tasks.some((task) => task.actorId)
    ? await namespace.actors.resolversFor(order.tasks)
    : undefined;
  const owner = caller?.fence.key;
  const origin = {
    parent,
    depth,
    priority: caller?.priority,
    tickMs: order.tickMs,
    methods,
    owner,
    traceparent: context.traceparent,
    release,
    runtimeEnv: caller?.runtimeEnv,
    earlier: receipts.tasks,
  };
  const refuse = (refusals: Map<number, FleetError>, position: number, error: unknown): FleetError => {
    if (!(error instanceof FleetError)) throw error;
    if (!order.atomic) return refusals.set(position, error).get(position) as FleetError;
    const name = order.nameOf?.(position) ?? (order.tasks.length > 1 && `Task ${position}`);
    throw name ? new FleetError(error.reason, `${name}: ${error.message}`) : error;
  };

  const accepted: PreparedTask[] = [];
  const puts: PutRecord[] = [];
  const positions = { tasks: [] as number[], puts: [] as number[] };
  const profiles: Record<string, string> = {};
  const prepare = (spec: TaskSpec, position: number) => {
    try {
      if (spec.options?.runtimeEnv) checkMayChooseCode(context);
      const task = prepareTask(spec, origin);
      receipts.tasks.push(task);
      accepted.push(task);
      positions.tasks.push(position);
      profiles[task.resolved.id] = task.resolved.text;
    } catch (error) {
      receipts.tasks.push(refuse(receipts.refusedTasks, position, error));
    }
  };
  order.tasks.forEach(prepare);
  if (order.closing) prepare(await order.closing(accepted), order.tasks.length);
  for (const [position, put] of (order.puts ?? []).entries()) {
    try {
      puts.push(preparePut(put, parent));
      positions.puts.push(position);
    } catch (error) {
      refuse(receipts.refusedPuts, position, error);
    }
  }

  for (const task of accepted) if (task.record.watched) order.expect?.(task);
  if (caller) namespace.writer.node?.submitted(accepted, puts);
  const submission: Submission = {
    tasks: accepted.map((task) => task.record),
    puts,
    profiles,
    atomic: order.atomic,
    // With nothing deployed there can still be gates.
    version: caller || accepted.length === 0 || release.version === "" ? undefined : release.version,
    fence: caller?.fence,
  };
  const verdict = await record(namespace, submission);
  if ("outdated" in verdict) return undefined;
  if ("stale" in verdict) throw staleAttempt();

  for (const exception of verdict.tasks) {
    const position = positions.tasks[exception[0]] as number;
    if (exception[1] === "duplicate") receipts.duplicates.add(position);
    else if (exception[1] === "group") {
      const { profile } = (accepted[exception[0]] as PreparedTask).resolved;
      refuse(receipts.refusedTasks, position, await explainRefusal(namespace.store, profile));
    } else refuse(receipts.refusedTasks, position, errorFor(exception, order.tasks[position]));
  }
  for (const exception of verdict.puts) {
    refuse(receipts.refusedPuts, positions.puts[exception[0]] as number, errorFor(exception));
  }
  if (tracer) endTaskSpans(tracer, namespace.store, receipts);
  if (verdict.unserved?.length) receipts.warnings = await warnAbout(context, accepted, verdict.unserved);
  return receipts;
}

/** Packages, files and variables such as NODE_OPTIONS all decide what code runs. A task is deployed code already. */
function checkMayChooseCode({ role }: CallContext): void {
  if (!role || allows(role, "deploy")) return;
  throw new FleetError(
    "PERMISSION_DENIED",
    `A call with its own runtime environment needs the role deploy, and the token has ${role}. Set it on the function.`,
  );
}

export function staleAttempt(): FleetError {
  return new FleetError("STALE_ATTEMPT", "This attempt no longer holds its task, so it can change nothing.");
}

function errorFor([, word, id]: Exception, spec?: TaskSpec): FleetError {
  switch (word) {
    case "unknown":
    case "expired":
      return missingObject(id as ObjectId, word === "expired");
    case "no-actor":
      return noSuchActor(spec?.actorId ?? "");
    case "upload-gone":
      return new FleetError(
        "NOT_FOUND",
        "The upload is unknown, was used before, or is over an hour old. Upload again.",
      );
    case "name-taken": {
      const holder = id ? `actor ${id}` : "an actor of another class";
      const message = `The name ${quote(spec?.options?.actor?.name ?? "")} is taken by ${holder}.`;
      return new FleetError("ALREADY_EXISTS", message, { taskId: id });
    }
    case "taken":
      return new FleetError("ALREADY_EXISTS", `Object ${id} exists with other bytes. Use the next put index.`);
    default:
      return new FleetError(
        "ALREADY_EXISTS",
        `The key ${quote(spec?.key ?? "")} belongs to a task with another function or other arguments.`,
      );
  }
}

async function warnAbout({ namespace }: CallContext, tasks: PreparedTask[], profileIds: string[]): Promise<string[]> {
  const nodes = await liveNodes(namespace.store);
  return profileIds.flatMap((id) => {
    const profile = tasks.find((task) => task.resolved.id === id)?.resolved.profile;
    if (!profile || profile.function === GATE) return [];
    const needs = describeResources(profile.demand);
    return [`Function ${quote(profile.function)} needs ${needs} and will wait: ${describeShortage(nodes)}`];
  });
}
