import type { Redis } from "ioredis";
import { SILENCE_MS } from "./connection.js";
import { packer } from "./packing.js";

export interface Listener<Message> {
  message(message: Message): void;
  /** The connection was lost and is back: messages may have been missed. */
  resumed?(): void;
}

/** A shard's one pub/sub connection. The channels are sharded ones, which a Cluster does not broadcast. */
export class Subscriptions {
  private readonly channels = new Map<string, { listeners: Set<Listener<never>>; confirmed: Promise<unknown> }>();
  private readonly pulse: NodeJS.Timeout;

  /** With `vouch`, each message is held until it answers. One that it does not vouch for counts as missed. */
  constructor(
    private readonly redis: Redis,
    vouch?: () => Promise<boolean>,
  ) {
    redis.on("smessageBuffer", (channel: Buffer, data: Buffer) => {
      const message: unknown = packer.unpack(data);
      if (!vouch) this.deliver(channel, message);
      else void vouch().then((sound) => (sound ? this.deliver(channel, message) : this.reconnect()));
    });
    // The channels' slot has gone to another shard.
    redis.on("moved", () => this.reconnect());
    redis.on("ready", () => void this.resume().catch(() => {}));
    // A subscriber sends nothing, so only a ping can show that its connection has gone silent.
    this.pulse = setInterval(() => {
      if (redis.status === "ready") redis.ping().catch(() => {});
    }, SILENCE_MS / 2).unref();
  }

  get isReady(): boolean {
    return this.redis.status === "ready";
  }

  /** Resolves, once Redis has confirmed, with the function that ends the subscription. */
  async subscribe<Message>(name: string, listener: Listener<Message>): Promise<() => void> {
    const channel = this.channels.get(name) ?? { listeners: new Set(), confirmed: this.redis.ssubscribe(name) };
    this.channels.set(name, channel);
    channel.listeners.add(listener);
    await channel.confirmed;
    return () => {
      if (!channel.listeners.delete(listener) || channel.listeners.size > 0) return;
      this.channels.delete(name);
      this.redis.sunsubscribe(name).catch(() => {});
    };
  }

  /** Finds the primary again, and then tells every listener that it has resumed. */
  reconnect(): void {
    if (this.isReady) this.redis.disconnect(true);
  }

  close(): void {
    clearInterval(this.pulse);
    this.redis.disconnect();
  }

  private deliver(channel: Buffer, message: unknown): void {
    for (const listener of this.channels.get(channel.toString())?.listeners ?? []) listener.message(message as never);
  }

  private async resume(): Promise<void> {
    if (this.channels.size === 0) return;
    await this.redis.ssubscribe(...this.channels.keys());
    for (const { listeners } of this.channels.values()) for (const listener of listeners) listener.resumed?.();
  }
}
