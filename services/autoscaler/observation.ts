// From the API's messages to what the decision takes.
import type { ScalingNode, Situation } from "../../core/scheduling/autoscaling.js";
import { checkStrategy } from "../../core/scheduling/groups.js";
import { fromAmounts, type Resources } from "../../core/scheduling/resources.js";
import type { GetDemandResponse, Node } from "../../proto/gen/index.js";

export function toScalingNode(node: Node, inPool: boolean): ScalingNode {
  const { id = "", total, free, reserved, idleMs } = node;
  return { id, total: fromAmounts(total), free: fromAmounts(free), reserved: fromAmounts(reserved), idleMs, inPool };
}

/** With `resource`, only the demand that asks for some of it. */
export function toDemand(reply: GetDemandResponse, resource?: string): Pick<Situation, "shapes" | "groups"> {
  const counts = (demand: Resources) => resource === undefined || Object.hasOwn(demand, resource);
  const shapes = (reply.shapes ?? []).map((shape) => ({
    demand: fromAmounts(shape.resources),
    ready: shape.ready ?? 0,
    upcoming: shape.upcoming ?? 0,
    unmeasured: shape.unmeasured ?? 0,
    workMs: shape.workMs ?? 0,
    waitedMs: shape.waitedMs ?? 0,
  }));
  const groups = (reply.groups ?? []).map(({ strategy = "GROUP_STRATEGY_PACK", bundles = [], nodeIds = [] }) => ({
    strategy: checkStrategy(strategy.replace("GROUP_STRATEGY_", "")),
    bundles: bundles.map((bundle) => fromAmounts(bundle.resources)),
    nodes: nodeIds,
  }));
  return {
    shapes: shapes.filter((shape) => counts(shape.demand)),
    groups: groups.filter((group) => group.bundles.some(counts)),
  };
}
