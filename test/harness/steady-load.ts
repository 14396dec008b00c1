import { flush, get, type Ref, ref } from "taskfleet";
import { expect } from "vitest";
import { square, total } from "../fixtures/failover.js";
import { until } from "./until.js";

type Part = { square: number; node: string; nonce: string };

/** Submits small graphs one after another, and remembers all that the fleet acknowledged and delivered. */
export class SteadyLoad {
  readonly delivered = new Map<string, Part>();
  private readonly acknowledged = new Map<string, number>();
  private stopping = false;
  private readonly callers: Promise<unknown>;

  constructor(callers: number, taskMs: number) {
    this.callers = Promise.all(Array.from({ length: callers }, () => this.keepCalling(taskMs)));
    this.callers.catch(() => {});
  }

  /** Waits for this many more results, from one node if it is named. */
  async progress(count: number, node?: string): Promise<void> {
    const before = this.delivered.size;
    const enough = () =>
      [...this.delivered.values()].slice(before).filter((part) => !node || part.node === node).length >= count;
    await Promise.race([until(`${count} more results have come`, enough, 90_000), this.callers]);
  }

  /** Stops, and has a new client read everything again by ID. Returns how many tasks that covered. */
  async verify(connect: () => void): Promise<number> {
    this.stopping = true;
    await this.callers;
    connect();
    for (const promised of [this.acknowledged, this.delivered]) {
      expect(await get([...promised.keys()].map((id) => ref(id)))).toEqual([...promised.values()]);
    }
    return this.acknowledged.size + this.delivered.size;
  }

  private async keepCalling(taskMs: number): Promise<void> {
    while (!this.stopping) {
      const values = [0, 1, 2, 3].map((offset) => this.acknowledged.size + offset);
      const parts: Ref<Part>[] = values.map((value) => square.remote(value, taskMs));
      // Nobody waits for this one, so nothing but the acknowledgement keeps it.
      const { id } = total.remote(parts);
      await flush();
      this.acknowledged.set(
        id,
        values.reduce((sum, value) => sum + value * value, 0),
      );
      for (const [at, part] of (await get(parts)).entries()) {
        expect(part.square).toBe(values[at]! ** 2);
        this.delivered.set(parts[at]!.id, part);
      }
    }
  }
}
