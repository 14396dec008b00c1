import { quote } from "../../../core/errors.js";
import { describeResources, fits, minus } from "../../../core/scheduling/resources.js";
import type { Profile } from "../../../core/tasks/profile.js";
import { STATE, WAIT } from "../../../core/tasks/states.js";
import { formatDuration } from "../../../core/units.js";
import type { Waiting } from "../../../proto/gen/index.js";
import type { LiveNode } from "../../store/queries.js";
import type { Described, ThrottleState } from "../../store/scripts.js";
import { describeTurnInGroup } from "../groups/waiting.js";

/** What exists, for a request that no node can hold. */
export function describeShortage(nodes: readonly LiveNode[]): string {
  const sizes = new Set(nodes.filter((node) => !node.draining).map((node) => describeResources(node.total)));
  if (sizes.size === 0) return "no worker is connected. Start one with `taskfleet worker`.";
  return `no node has that. The nodes have: ${[...sizes].slice(0, 5).join("; ")}.`;
}

/** What an unfinished task waits for. */
export function describeWaiting(task: Described, profile: Profile, nodes: readonly LiveNode[]): Waiting {
  const { row, blockers: taskIds, now } = task;
  if (row.state === STATE.RUNNING && profile.actor) {
    return { reason: "ALIVE", message: `The actor is alive on node ${row.node}, and takes its calls in turn.` };
  }
  if (row.state === STATE.RUNNING && row.missing > 0) {
    return { reason: "ARGUMENTS", message: `It is on node ${row.node}, behind the tasks that it depends on.`, taskIds };
  }
  if (row.state === STATE.RUNNING) {
    const running = `Attempt ${row.attempts - 1} has been on node ${row.node} for ${formatDuration(now - row.startedAt)}`;
    if (taskIds.length === 0) return { reason: "RUNNING", message: `${running}.` };
    return { reason: "CHILDREN", message: `${running}, and has unfinished children.`, taskIds };
  }
  switch (row.wait) {
    case WAIT.RETURNED_REF:
      return { reason: "RETURNED_REF", message: "It returned a Ref whose task has not finished.", taskIds };
    case WAIT.TIME: {
      const left = formatDuration(Math.max(0, (row.extra.notBefore ?? now) - now));
      return { reason: "TIME", message: `It ${row.attempts > 0 ? "will be retried" : "will start"} in ${left}.` };
    }
    case WAIT.CACHE:
      return { reason: "CACHE", message: "Another task is computing the same cached result." };
    case WAIT.ROUTE:
      return { reason: "ROUTE", message: "A gateway is choosing its node." };
    case WAIT.ORDER:
      return {
        reason: "ORDER",
        message: "An earlier call of the same caller to this actor lacks an argument.",
        taskIds,
      };
    case WAIT.ASLEEP:
      return { reason: "ASLEEP", message: "The actor is unloaded until its next call." };
    case WAIT.TURN:
      if (row.extra.actor) return { reason: "ACTOR", message: "It is in its actor's mailbox.", taskIds };
      if (task.throttle) return describeThrottle(task.throttle, now);
      return task.group ? describeTurnInGroup(task.group, profile, nodes) : describeTurn(task, profile, nodes);
    default:
      return { reason: "ARGUMENTS", message: `It lacks ${row.missing} of the objects that it depends on.`, taskIds };
  }
}

function describeThrottle({ scope, key, used, max, perMs, unit, pausedUntil }: ThrottleState, now: number): Waiting {
  const whose = key ? `The key ${quote(key)} of ${quote(scope)}` : quote(scope);
  if (max === undefined) {
    const end = pausedUntil
      ? `for another ${formatDuration(pausedUntil - now)}, as an error asked`
      : "until it is resumed";
    return { reason: "PAUSED", message: `${whose} is paused ${end}.` };
  }
  if (perMs === undefined) {
    return { reason: "CONCURRENCY_LIMIT", message: `${whose} has ${used} tasks running, and its limit is ${max}.` };
  }
  return {
    reason: "RATE_LIMIT",
    message: `${whose} has used ${used} of its ${max} ${unit} per ${formatDuration(perMs)}.`,
  };
}

function describeTurn({ row, now }: Described, { demand, priority }: Profile, nodes: readonly LiveNode[]): Waiting {
  const needs = describeResources(demand);
  const candidates = row.node === "" ? nodes : nodes.filter((node) => node.id === row.node);
  if (!candidates.some((node) => !node.draining && fits(demand, node.total))) {
    return { reason: "NO_NODE", message: `It needs ${needs}, and ${describeShortage(candidates)}` };
  }
  if (!candidates.some((node) => fits(demand, minus(node.total, node.reserved)))) {
    const message = `It needs ${needs}, and placement groups have reserved too much of every node that has that.`;
    return { reason: "RESERVED", message };
  }
  const where = row.node === "" ? "a node" : `node ${row.node}`;
  const since = formatDuration(now - row.readyAt) + (priority ? ` at priority ${priority}` : "");
  return { reason: "QUEUE", message: `It has been queued for ${since}, until ${where} has ${needs} free.` };
}
