import type { Redis } from "ioredis";
import type { Logger } from "../host/log.js";
import { type Dialer, readInfo } from "./connection.js";
import { MemoryGauge } from "./memory.js";
import { ReplicaBarrier } from "./replica-barrier.js";
import { Subscriptions } from "./subscriptions.js";

/** The hash tag of the few keys that belong to no namespace. No namespace can have this name. */
export const FLEET_TAG = "_fleet";

export interface ShardOptions {
  /** How many replicas must have a write before anything is made of it. Default: 1 for Sentinel and Cluster, else 0. */
  waitReplicas?: number | undefined;
  log: Logger;
}

/** A process's connections to one primary: for all namespaces, or in a Cluster for one. */
export class Shard {
  readonly memory: MemoryGauge;
  readonly subscriptions: Subscriptions;
  readonly waitReplicas: number;
  private readonly rewindListeners = new Set<() => void>();
  /** The replication ID of the server, as of the last connection. */
  private history: string | undefined;
  private readonly barrier: ReplicaBarrier | undefined;

  private constructor(
    readonly redis: Redis,
    private readonly subscriber: Redis,
    private readonly isReplicated: boolean,
    tag: string,
    { waitReplicas = isReplicated ? 1 : 0, log }: ShardOptions,
  ) {
    this.waitReplicas = waitReplicas;
    this.memory = new MemoryGauge(redis);
    this.barrier = waitReplicas > 0 ? new ReplicaBarrier(redis, `tf:{${tag}}:barrier`, waitReplicas, log) : undefined;
    this.subscriptions = new Subscriptions(subscriber, this.barrier && (() => this.vouchForMessage()));
    let wasReady = true;
    redis.on("reconnecting", () => {
      if (wasReady) log.warn("lost the connection to Redis; reconnecting");
      wasReady = false;
    });
    redis.on("ready", () => {
      wasReady = true;
      log.info("connected to Redis again");
      // A subscriber gets no error from a server that has lost its place; it only hears nothing more.
      if (!this.isOneServer) this.subscriptions.reconnect();
      void this.checkHistory();
    });
    void this.checkHistory();
  }

  static async open(dialer: Dialer, tag: string, options: ShardOptions): Promise<Shard> {
    const redis = await dialer.connect(tag);
    try {
      return new Shard(redis, await dialer.connect(tag), dialer.isReplicated, tag, options);
    } catch (error) {
      redis.disconnect();
      throw error;
    }
  }

  get isReady(): boolean {
    return this.redis.status === "ready" && this.subscriptions.isReady && !this.barrier?.stalled;
  }

  /**
   * Gives the reply to one command once a failover can no longer undo what it wrote or saw. The command is sent again if
   * the connection is lost before that, so it must be safe to repeat.
   */
  replicated<Reply>(send: (redis: Redis) => Promise<Reply>): Promise<Reply> {
    return this.barrier ? this.repeatUntilPassed(this.barrier, send) : send(this.redis);
  }

  /** Calls `listener` after a failover that may have undone writes that this process has acted on. */
  onRewind(listener: () => void, until: AbortSignal): void {
    this.rewindListeners.add(listener);
    until.addEventListener("abort", () => this.rewindListeners.delete(listener));
  }

  close(): void {
    this.subscriptions.close();
    this.redis.disconnect();
  }

  private get isOneServer(): boolean {
    const [ours, theirs] = [this.redis.stream, this.subscriber.stream];
    return !this.isReplicated || (ours.remoteAddress === theirs.remoteAddress && ours.remotePort === theirs.remotePort);
  }

  /** A promoted replica has a new replication ID and keeps its former one. A server that has restarted has no former. */
  private async checkHistory(): Promise<void> {
    const info = this.barrier ? undefined : await readInfo(this.redis, "replication").catch(() => undefined);
    if (info?.role !== "master") return;
    const changed = this.history !== undefined && this.history !== info.master_replid;
    this.history = info.master_replid;
    if (!changed || /^0*$/.test(info.master_replid2 ?? "")) return;
    this.subscriptions.reconnect();
    for (const listener of this.rewindListeners) listener();
  }

  private async repeatUntilPassed<Reply>(barrier: ReplicaBarrier, send: (redis: Redis) => Promise<Reply>) {
    for (;;) {
      const reply = await send(this.redis);
      if (await barrier.pass()) return reply;
    }
  }

  /** A primary publishes before it replicates, and a barrier speaks only for the server that it is sent to. */
  private vouchForMessage(): Promise<boolean> {
    return this.barrier && this.isOneServer ? this.barrier.pass() : Promise.resolve(false);
  }
}
