import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { FleetError, messageOf } from "../../core/errors.js";
import type { Logger } from "../host/log.js";
import { callScript } from "./functions.js";
import { packer } from "./packing.js";
import type { Scripts } from "./scripts.js";
import type { Shard } from "./shard.js";
import type { Store } from "./store.js";
import type { Listener } from "./subscriptions.js";
import { TicketQueues } from "./ticket-queues.js";

interface Envelope<Reply> {
  reply: Reply;
  tickets?: [queue: string, ticket: string][];
  chores?: boolean;
}

/** Redis is starting, busy or unable to store, and ran nothing. */
const PASSING = /^(LOADING|BUSY|NOREPLICAS|MISCONF)\b/;

/** Names a listener for `listen`: a node, or a process that waits for results. */
export function newSubscriberId(): string {
  return randomBytes(4).toString("hex");
}

/** One namespace's part of Redis. Every key has the namespace as its hash tag. */
export class NamespaceStore {
  readonly prefix: string;
  readonly tickets: TicketQueues;
  readonly redis: Redis;
  readonly log: Logger;
  private doingChores: Promise<void> | undefined;
  private choresLeft = false;

  constructor(
    readonly store: Store,
    readonly shard: Shard,
    readonly name: string,
  ) {
    this.prefix = `tf:{${name}}:`;
    this.redis = shard.redis;
    this.log = store.log;
    this.tickets = new TicketQueues(shard.redis, store.log, this.key("bull"));
  }

  key(name: string): string {
    return this.prefix + name;
  }

  /** Runs a script, waiting out any outage and for replicas. Then, in the background, enqueues its tickets and does its chores. */
  async run<Name extends keyof Scripts>(name: Name, input: Scripts[Name]["input"]): Promise<Scripts[Name]["reply"]> {
    const { reply, tickets, chores } = packer.unpack(await this.send(name, packer.pack(input))) as Envelope<never>;
    if (tickets?.length) this.tickets.add(tickets);
    if (chores) this.finishChores().catch((error) => this.report(error, "chores were left to the gateways"));
    return reply;
  }

  /** Resolves when the chores that were stored before this call are done, or being done by another process. */
  finishChores(): Promise<void> {
    this.choresLeft = true;
    this.doingChores ??= this.doChores();
    return this.doingChores;
  }

  /** Receives what scripts send to this subscriber. */
  listen<Message>(subscriber: string, listener: Listener<Message>): Promise<() => void> {
    return this.shard.subscriptions.subscribe(this.key(`to:${subscriber}`), listener);
  }

  /** Receives what scripts broadcast on this topic. */
  overhear<Message>(topic: string, listener: Listener<Message>): Promise<() => void> {
    return this.shard.subscriptions.subscribe(this.key(`all:${topic}`), listener);
  }

  /** Logs the failure of background work, unless closing the store caused it. */
  report(error: unknown, what: string): void {
    if (!this.store.closed.aborted) this.log.error({ err: error, namespace: this.name }, what);
  }

  private async doChores(): Promise<void> {
    try {
      while (this.choresLeft) {
        this.choresLeft = false;
        if (await this.run("chores", {})) this.choresLeft = true;
      }
    } finally {
      this.doingChores = undefined;
    }
  }

  private async send(name: string, input: Buffer): Promise<Buffer> {
    for (;;) {
      try {
        return await this.shard.replicated((redis) => callScript(redis, this.prefix, name, input));
      } catch (cause) {
        if (this.store.closed.aborted) throw new FleetError("UNAVAILABLE", "This process is shutting down.");
        if (!PASSING.test(messageOf(cause))) {
          throw new FleetError("INTERNAL", `The script ${name} failed: ${messageOf(cause)}`);
        }
        await sleep(200);
      }
    }
  }
}
