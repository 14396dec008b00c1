import { FleetError, quote } from "../errors.js";
import { plus, type Resources } from "../scheduling/resources.js";
import { type Amounts, amountsOf, describeAmounts } from "./demand.js";
import type { Vertex } from "./graph.js";

export interface PlanNode {
  id: string;
  /** All that the node has. One that does not declare `disk` has no limit on it. */
  resources: Resources;
}

export interface Constraints {
  /** What each node keeps for itself, on top of its instances. */
  padding?: Resources | undefined;
  maxInstancesPerNode?: number | undefined;
  maxVertexInstancesPerNode?: number | undefined;
}

export interface NodePlan {
  node: string;
  instances: { vertex: string; index: number; resources: Amounts }[];
  /** The padding plus the sum over all the instances. */
  total: Amounts;
}

interface Load {
  node: PlanNode;
  used: Resources;
  instances: NodePlan["instances"];
  perVertex: Map<string, number>;
}

/** A plan in the making. It knows what is on each node, and lets nothing on that does not fit. */
export class Board {
  /** Sorted, so that a plan does not depend on the order in which nodes joined. */
  readonly nodes: readonly string[];
  private readonly loads = new Map<string, Load>();
  private readonly homes = new Map<string, string[]>();
  private readonly constraints: Constraints;

  constructor(nodes: readonly PlanNode[], constraints: Constraints) {
    this.constraints = constraints;
    for (const node of nodes) {
      this.loads.set(node.id, { node, used: constraints.padding ?? {}, instances: [], perVertex: new Map() });
    }
    this.nodes = [...this.loads.keys()].sort();
  }

  nodeOf(vertex: string, index: number): string | undefined {
    return this.homes.get(vertex)?.[index];
  }

  countOn(node: string): number {
    return this.loads.get(node)?.instances.length ?? 0;
  }

  hasRoom(vertex: Vertex, node: string): boolean {
    return this.obstacle(vertex, node) === undefined;
  }

  /** Puts an instance on the first candidate with room, and returns that node. One that is placed stays where it is. */
  place(vertex: Vertex, index: number, candidates: readonly string[]): string {
    const home = this.nodeOf(vertex.name, index);
    if (home !== undefined) return home;
    const load = this.loads.get(candidates.find((node) => this.hasRoom(vertex, node)) ?? "");
    if (!load) throw this.refusal(vertex, index, candidates);
    load.used = plus(load.used, vertex.resources);
    load.instances.push({ vertex: vertex.name, index, resources: amountsOf(vertex.resources) });
    load.perVertex.set(vertex.name, (load.perVertex.get(vertex.name) ?? 0) + 1);
    const homes = this.homes.get(vertex.name) ?? [];
    homes[index] = load.node.id;
    this.homes.set(vertex.name, homes);
    return load.node.id;
  }

  /** The nodes that have instances. */
  toPlan(): NodePlan[] {
    return this.nodes.flatMap((node) => {
      const load = this.loads.get(node);
      return load?.instances.length ? [{ node, instances: load.instances, total: amountsOf(load.used) }] : [];
    });
  }

  /** Says, only when asked, why one more instance does not fit: most obstacles are never shown. */
  private obstacle(vertex: Vertex, node: string): (() => string) | undefined {
    const load = this.loads.get(node);
    if (!load) return () => "is not a live node";
    const { maxInstancesPerNode = Infinity, maxVertexInstancesPerNode = Infinity } = this.constraints;
    if (load.instances.length >= maxInstancesPerNode) return () => `is at maxInstancesPerNode, ${maxInstancesPerNode}`;
    if ((load.perVertex.get(vertex.name) ?? 0) >= maxVertexInstancesPerNode) {
      return () => `is at maxVertexInstancesPerNode, ${maxVertexInstancesPerNode}`;
    }
    for (const [name, needed] of Object.entries(plus(load.used, vertex.resources))) {
      const capacity = load.node.resources[name] ?? (name === "disk" ? Infinity : 0);
      const show = (amount: number) => describeAmounts(amountsOf({ [name]: amount }));
      if (needed > capacity) return () => `would need ${show(needed)} in all, and has ${show(capacity)}`;
    }
    return undefined;
  }

  private refusal(vertex: Vertex, index: number, candidates: readonly string[]): FleetError {
    const reasons = candidates.slice(0, 3).map((node) => `node ${quote(node)} ${this.obstacle(vertex, node)?.()}`);
    if (candidates.length > 3) reasons.push(`${candidates.length - 3} more have no room either`);
    const why = reasons.join("; ") || "no node is alive";
    return new FleetError(
      "PLAN_DOES_NOT_FIT",
      `Instance ${index} of vertex ${quote(vertex.name)} does not fit: ${why}.`,
    );
  }
}
