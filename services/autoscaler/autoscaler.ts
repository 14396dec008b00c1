import { hasReason, messageOf } from "../../core/errors.js";
import { decideScaling, type ScalingPolicy } from "../../core/scheduling/autoscaling.js";
import { fromAmounts, type Resources } from "../../core/scheduling/resources.js";
import { Bell } from "../../core/signals.js";
import type { Node } from "../../proto/gen/index.js";
import type { MethodName, RequestOf, ResponseOf } from "../../proto/methods.js";
import type { Logger } from "../host/log.js";
import { toDemand, toScalingNode } from "./observation.js";
import { Pool } from "./pool.js";
import type { Provider } from "./provider.js";

/** A gateway's NodeService. */
export type NodeApi = <M extends MethodName<"NodeService">>(
  method: M,
  request: RequestOf<"NodeService", M>,
) => Promise<ResponseOf<"NodeService", M>>;

export interface AutoscalerOptions extends ScalingPolicy {
  pool: string;
  /** Scale only for demand that asks for this resource. */
  forResource?: string;
  /** How long before delayed or scheduled work is due to have a worker for it. */
  aheadMs: number;
  /** How long a new worker has to join. */
  joinMs: number;
  intervalMs: number;
}

/** Starts and drains one pool's workers as demand comes and goes. */
export class Autoscaler {
  private readonly pool: Pool;
  /** What a worker was said to offer, until one of them says. */
  private worker: Resources;

  constructor(
    private readonly api: NodeApi,
    provider: Provider,
    private readonly options: AutoscalerOptions,
    private readonly log: Logger,
  ) {
    this.pool = new Pool(options.pool, provider, options.joinMs, log);
    this.worker = options.worker;
  }

  /** Throws if the gateway cannot be reached, or would never let a node be drained. */
  async check(): Promise<void> {
    await this.api("DrainNode", { nodeId: "00000000", ifIdleForMs: Number.MAX_SAFE_INTEGER }).catch(unlessGone);
  }

  /** While the fleet cannot be read, it starts and stops nothing. */
  async run(signal: AbortSignal): Promise<void> {
    for (const bell = new Bell(); !signal.aborted; await bell.sleep(this.options.intervalMs, signal)) {
      await this.round().catch((error: unknown) => this.log.warn(`cannot scale for now: ${messageOf(error)}`));
    }
  }

  /** Drains the pool's idle workers as soon as they have joined, until `hurry`. Returns the nodes that are left. */
  async windDown(hurry: AbortSignal): Promise<Node[]> {
    for (const bell = new Bell(); ; await bell.sleep(100, hurry)) {
      const own = (await this.observe()).filter((node) => this.pool.has(node) && !node.draining);
      const drained = await Promise.all(own.map((node) => this.drain(node, 0)));
      if (this.pool.count("starting", "draining") > 0 && !hurry.aborted) continue;
      await this.pool.settled();
      return own.filter((_, at) => !drained[at]);
    }
  }

  private async observe(): Promise<Node[]> {
    const { nodes = [] } = await this.api("ListNodes", {});
    this.pool.observe(nodes);
    return nodes;
  }

  private async round(): Promise<void> {
    const { pool, options } = this;
    // In this order, a task that a node takes in between is missed for a round, and not counted twice.
    const serving = (await this.observe()).filter((node) => !node.draining);
    const demand = await this.api("GetDemand", { aheadMs: options.aheadMs });
    const [newest] = serving.filter((node) => pool.has(node)).sort((a, b) => (b.joinedAtMs ?? 0) - (a.joinedAtMs ?? 0));
    if (newest) this.worker = fromAmounts(newest.total);

    const situation = {
      ...toDemand(demand, options.forResource),
      nodes: serving.map((node) => toScalingNode(node, pool.has(node))),
      starting: pool.count("starting"),
      leaving: pool.count("draining", "absent", "stopping"),
    };
    const { start, drain } = decideScaling(situation, { ...options, worker: this.worker });
    pool.grow(start);
    await Promise.all(
      serving.filter(({ id = "" }) => drain.includes(id)).map((node) => this.drain(node, options.idleMs)),
    );
  }

  /** The store refuses if the node has got work since it was listed. */
  private async drain({ id, name = "" }: Node, ifIdleForMs: number): Promise<boolean> {
    const reply = await this.api("DrainNode", { nodeId: id, ifIdleForMs }).catch(unlessGone);
    if (reply?.draining) this.pool.drained(name);
    return reply?.draining ?? false;
  }
}

function unlessGone(error: unknown): undefined {
  if (!hasReason(error, "NOT_FOUND")) throw error;
  return undefined;
}
