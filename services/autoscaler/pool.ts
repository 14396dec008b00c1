import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.js";
import { backoffMs } from "../../core/tasks/backoff.js";
import { formatDuration } from "../../core/units.js";
import type { Node } from "../../proto/gen/index.js";
import type { Logger } from "../host/log.js";
import type { Provider } from "./provider.js";

/** "absent": it is not in the fleet and was not draining. It may have lost its lease, and join again. */
type Stage = "starting" | "serving" | "draining" | "absent" | "stopping";

const ABSENT_MS = 15_000;
const FIRST_BACKOFF_MS = 2000;
const STOP_TRIES = 5;

/** The workers of one autoscaler, from their start to their stop. It knows them by name, so a new one adopts them. */
export class Pool {
  private readonly workers = new Map<string, { stage: Stage; since: number }>();
  private readonly stops = new Set<Promise<void>>();
  private failures = 0;
  private resumeAt = 0;

  constructor(
    private readonly name: string,
    private readonly provider: Provider,
    private readonly joinMs: number,
    private readonly log: Logger,
  ) {}

  has({ name = "" }: Node): boolean {
    return name.replace(/-[0-9a-f]{8}$/, "") === this.name && name !== this.name;
  }

  count(...stages: Stage[]): number {
    return [...this.workers.values()].filter(({ stage }) => stages.includes(stage)).length;
  }

  /** Takes the live nodes, and stops the workers that have left or have not come. */
  observe(nodes: readonly Node[]): void {
    const present = new Map<string, Stage>();
    for (const node of nodes.filter((one) => this.has(one))) {
      const name = node.name ?? "";
      if (present.get(name) !== "serving") present.set(name, node.draining ? "draining" : "serving");
    }
    for (const [name, stage] of present) {
      const before = this.workers.get(name)?.stage;
      if (before === "starting") this.failures = 0;
      if (before !== stage && before !== "stopping") this.move(name, stage);
    }
    for (const [name, { stage, since }] of this.workers) {
      if (present.has(name)) continue;
      const elapsedMs = performance.now() - since;
      if (stage === "serving") this.move(name, "absent");
      else if (stage === "draining" || (stage === "absent" && elapsedMs >= ABSENT_MS)) this.stop(name);
      else if (stage === "starting" && elapsedMs >= this.joinMs) {
        this.fail(name, `no node joined under its name within ${formatDuration(this.joinMs)}`);
      }
    }
  }

  /** Starts fewer, or none, while starts are failing. */
  grow(count: number): void {
    const isHeld = this.failures > 0 && (performance.now() < this.resumeAt || this.count("starting") > 0);
    for (let left = isHeld ? 0 : Math.min(count, this.failures > 0 ? 1 : count); left > 0; left--) {
      const name = `${this.name}-${randomBytes(4).toString("hex")}`;
      this.move(name, "starting");
      this.provider.start(name).catch((error: unknown) => {
        if (this.workers.get(name)?.stage === "starting") this.fail(name, messageOf(error));
      });
    }
  }

  /** For a node that has agreed to drain, and may be gone before it is seen draining. */
  drained(name: string): void {
    this.move(name, "draining");
  }

  /** Resolves when the stops that have begun are over. */
  async settled(): Promise<void> {
    await Promise.all(this.stops);
  }

  private move(name: string, stage: Stage): void {
    this.workers.set(name, { stage, since: performance.now() });
    this.log.info({ worker: name }, `a worker is ${stage}`);
  }

  private fail(name: string, why: string): void {
    this.resumeAt = performance.now() + backoffMs(FIRST_BACKOFF_MS, this.failures++, Math.random());
    this.log.warn({ worker: name }, `a worker did not start: ${why}`);
    this.stop(name);
  }

  private stop(name: string): void {
    this.move(name, "stopping");
    const stop = this.keepStopping(name).finally(() => {
      this.workers.delete(name);
      this.stops.delete(stop);
    });
    this.stops.add(stop);
  }

  private async keepStopping(name: string): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.provider.stop(name);
      } catch (error) {
        const why = messageOf(error);
        if (tries === STOP_TRIES) return this.log.error({ worker: name }, `a worker must be stopped by hand: ${why}`);
        await sleep(backoffMs(FIRST_BACKOFF_MS, tries - 1, Math.random()));
      }
    }
  }
}
