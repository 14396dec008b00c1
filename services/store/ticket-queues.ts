import { Queue, Worker } from "bullmq";
import type { Redis } from "ioredis";
import { LRUCache } from "lru-cache";
import type { Logger } from "../host/log.js";
import { SILENCE_MS } from "./connection.js";

/** A BullMQ job that a node has pulled. Its ID is the ticket. */
export interface Ticket {
  id: string;
  /** Removes the job. Never rejects: a job that is left behind is pulled again, and claims nothing. */
  discard(): Promise<unknown>;
}

/** A node's end of one BullMQ queue. */
export interface TicketFeed {
  /** Waits a moment for a job. */
  next(): Promise<Ticket | undefined>;
  close(): void;
}

const JOB = { removeOnComplete: true, removeOnFail: true };

/** The BullMQ queues of one namespace. Losing a job, or getting one twice, changes no result. */
export class TicketQueues {
  private readonly queues = new LRUCache<string, Queue>({
    max: 1000,
    dispose: (queue) => void queue.close().catch(() => {}),
  });

  constructor(
    private readonly redis: Redis,
    private readonly log: Logger,
    private readonly prefix: string,
  ) {}

  /** Does not wait: a ticket that is not added stays in the outbox, where the relay finds it. */
  add(tickets: readonly [queue: string, ticket: string][]): void {
    for (const [name, jobId] of tickets) {
      this.queue(name)
        .add("batch", null, { ...JOB, jobId })
        .catch((error: unknown) => this.log.debug({ err: error }, "a ticket was left to the relay"));
    }
  }

  countWaiting(name: string): Promise<number> {
    return this.queue(name).getWaitingCount();
  }

  /** Never rejects. BullMQ refuses when another gateway has just done the same, and what is left is found again. */
  async obliterate(name: string): Promise<void> {
    await this.queue(name)
      .obliterate({ force: true })
      .catch((error: unknown) => this.log.debug({ err: error }, "a queue was not removed"));
    this.queues.delete(name);
  }

  feed(name: string, holder: string): TicketFeed {
    const worker = new Worker(name, null, {
      connection: this.redis,
      prefix: this.prefix,
      skipVersionCheck: true,
      // The blocking connection inherits the limit on silence.
      drainDelay: SILENCE_MS / 1000 - 1,
    });
    worker.on("error", (error) => this.log.debug({ err: error }, "a BullMQ worker failed"));
    worker.startStalledCheckTimer().catch(() => {});
    return {
      async next() {
        const job = await worker.getNextJob(holder);
        if (job?.id === undefined) return undefined;
        const discard = () => job.moveToCompleted(undefined, holder, false).catch(() => {});
        return { id: job.id, discard };
      },
      close: () => void worker.close(true).catch(() => {}),
    };
  }

  private queue(name: string): Queue {
    let queue = this.queues.get(name);
    if (!queue) {
      queue = new Queue(name, {
        connection: this.redis,
        prefix: this.prefix,
        skipVersionCheck: true,
        streams: { events: { maxLen: 10 } },
      });
      queue.on("error", (error) => this.log.debug({ err: error }, "a BullMQ queue failed"));
      this.queues.set(name, queue);
    }
    return queue;
  }
}
