import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { messageOf } from "../../core/errors.js";
import type { Logger } from "../host/log.js";

/** WAIT covers only what its own connection wrote, so a barrier writes. All that came earlier is then covered too. */
const MARK = '#!lua flags=allow-oom\nreturn redis.call("SET", KEYS[1], 1)';

/** WAIT holds up the connection, so it must end well before the connection counts as silent. */
const WAIT_MS = 500;
const STALLED_MS = 2000;

/** Waits until replicas have all that a primary has done so far, whoever asked it to. */
export class ReplicaBarrier {
  /** Too few replicas have answered for a while. */
  stalled = false;
  /** Counts lost connections. After one, the server may be another, which never had what the first one did. */
  private epoch = 0;
  private waiting: { epoch: number; resolve(held: boolean): void }[] = [];
  private running = false;

  constructor(
    private readonly redis: Redis,
    private readonly key: string,
    private readonly replicas: number,
    private readonly log: Logger,
  ) {
    redis.on("close", () => this.epoch++);
  }

  /**
   * Resolves with true when the replicas have caught up, or with false if the connection was lost first, in which case
   * what was seen on it may be undone. Callers are answered in order, and share round trips.
   */
  pass(): Promise<boolean> {
    if (this.redis.status !== "ready") return Promise.resolve(false);
    if (!this.running) {
      this.running = true;
      setImmediate(() => void this.run());
    }
    return new Promise((resolve) => this.waiting.push({ epoch: this.epoch, resolve }));
  }

  private async run(): Promise<void> {
    while (this.waiting.length > 0) {
      const [batch, { epoch }] = [this.waiting, this];
      this.waiting = [];
      await this.catchUp(epoch);
      for (const waiter of batch) waiter.resolve(waiter.epoch === this.epoch && this.redis.status === "ready");
    }
    this.running = false;
  }

  /** Returns when the replicas have answered, or the connection is no longer that of `epoch`. */
  private async catchUp(epoch: number): Promise<void> {
    for (const since = performance.now(); epoch === this.epoch && this.redis.status === "ready"; ) {
      const fault = await this.mark();
      if (fault === undefined) {
        if (this.stalled) this.log.info("Redis's replicas have caught up");
        this.stalled = false;
        return;
      }
      if (!this.stalled && performance.now() - since > STALLED_MS) {
        this.stalled = true;
        this.log.warn(`nothing is acknowledged until Redis's replicas catch up: ${fault}`);
      }
    }
  }

  private async mark(): Promise<string | undefined> {
    try {
      const [, answered] = await Promise.all([
        this.redis.eval(MARK, 1, this.key),
        this.redis.wait(this.replicas, WAIT_MS),
      ]);
      return answered >= this.replicas ? undefined : `${answered} of ${this.replicas} answer`;
    } catch (error) {
      await sleep(WAIT_MS / 5);
      return messageOf(error);
    }
  }
}
