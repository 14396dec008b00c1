import { hash } from "node:crypto";
import type { Resources } from "../../core/scheduling/resources.js";
import { Bell } from "../../core/signals.js";
import type { NamespaceStore } from "../../services/store/namespace-store.js";
import type {
  NodeActivity,
  NodeMessage,
  NodeRecord,
  NodeReport,
  QueueNews,
} from "../../services/store/node-protocol.js";

export interface LeaseListener {
  report(): NodeReport;
  record(): NodeRecord;
  activity(): NodeActivity;
  message(message: NodeMessage): void;
  /** Messages up to this number were lost, and will be ignored if they still come. */
  missed(upTo: number): void;
  /** What placement groups have reserved here. */
  reserved(resources: Resources): void;
  queues(news: QueueNews[]): void;
  /** Somebody has asked the node to drain. */
  drain(): void;
  /** The lease is lost: none of the node's attempts can commit. */
  dead(): void;
}

const HEARTBEAT_MS = 1000;

/** A node's place in the fleet: its heartbeats, and its numbered messages. */
export class Lease {
  /** The number of the last message that the node has taken or given up on. */
  seen = 0;
  private draining = false;
  /** The number of the last message that had been sent at the previous heartbeat. */
  private due = 0;
  /** The number of the last message that said what is reserved. */
  private reservedAt = 0;
  /** How much longer than usual the store lets the node wait for its next heartbeat. */
  private restMs = 0;
  private readonly bell = new Bell();

  constructor(
    private readonly store: NamespaceStore,
    private readonly node: string,
    private readonly listener: LeaseListener,
    private readonly signal: AbortSignal,
  ) {}

  async join(total: Resources): Promise<void> {
    const unsubscribe = await this.store.listen<NodeMessage>(this.node, {
      message: (message) => this.receive(message),
      resumed: () => this.bell.ring(),
    });
    this.signal.addEventListener("abort", unsubscribe);
    // The store may again expect results that this node has long since committed and forgotten.
    this.store.shard.onRewind(() => this.listener.dead(), this.signal);
    await this.beat({ total, size: hash("sha256", JSON.stringify(total)).slice(0, 12) });
    void this.keepBeating();
  }

  drain(): void {
    this.draining = true;
    this.bell.ring();
  }

  private receive(message: NodeMessage): void {
    if (message.token <= this.seen || this.signal.aborted) return;
    this.giveUpOn(message.token - 1);
    this.seen = message.token;
    if (message.kind === "reserved") this.reserve(message.reserved, message.token);
    this.listener.message(message);
  }

  private reserve(resources: Resources | undefined, asOf: number): void {
    if (asOf < this.reservedAt) return;
    this.reservedAt = asOf;
    this.listener.reserved(resources ?? {});
  }

  private giveUpOn(upTo: number): void {
    if (upTo <= this.seen) return;
    this.seen = upTo;
    this.listener.missed(upTo);
  }

  private async keepBeating(): Promise<void> {
    for (;;) {
      await this.bell.sleep(HEARTBEAT_MS + this.restMs, this.signal);
      if (this.signal.aborted) return;
      await this.beat().catch((error: unknown) => this.store.report(error, "a heartbeat failed"));
    }
  }

  async beat(join?: { total: Resources; size: string }): Promise<void> {
    void this.store.shard.memory.refresh();
    const report = this.listener.report();
    const input = {
      report,
      record: this.listener.record(),
      activity: this.listener.activity(),
      draining: this.draining,
      join,
    };
    const reply = await this.store.run("heartbeat", input);
    if (this.signal.aborted) return;
    // A count that has gone backwards means that Redis lost writes, as it can in a failover.
    if ("dead" in reply || reply.sequence < report.seen) return this.listener.dead();
    this.giveUpOn(this.due);
    this.due = reply.sequence;
    this.restMs = reply.restMs;
    this.reserve(reply.reserved, reply.sequence);
    this.listener.queues(reply.queues);
    if (reply.draining && !this.draining) this.listener.drain();
  }
}
