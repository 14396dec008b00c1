import { fits, minus, plus, type Resources } from "../../../core/scheduling/resources.js";
import { attainable, STARVING_MS } from "../../../core/scheduling/starvation.js";
import { Bell } from "../../../core/signals.js";
import { DEFAULT_DEMAND, queueFor } from "../../../core/tasks/profile.js";
import type { NamespaceStore } from "../../../services/store/namespace-store.js";
import { type NodeReport, type QueueNews, TURN_MS } from "../../../services/store/node-protocol.js";
import type { Ledger } from "./ledger.js";

interface Puller {
  name: string;
  demand: Resources;
  bell: Bell;
  stop: AbortController;
  heardAt: number;
}

const FORGET_MS = 60_000;
const PAUSE_MS = 250;
const LEAST_CPU: Resources = { cpu: 1 };

/** Pulls tickets from the BullMQ queues that the node can serve, and only while it has room for their work. */
export class Pullers {
  /** Least recently served first, which is the order in which they are told of room. */
  private readonly pullers = new Map<string, Puller>();
  /** The queue of a large request that the node is saving up for. */
  private savingFor: QueueNews | undefined;
  private stopped = false;
  private readonly ownQueue: string;

  constructor(
    private readonly store: NamespaceStore,
    private readonly node: string,
    private readonly ledger: Ledger,
    private readonly report: (forQueue: string) => NodeReport,
    /** The number of the node's last message. */
    private readonly seen: () => number,
  ) {
    this.ownQueue = `node-${node}`;
  }

  start(): void {
    this.serve({ name: this.ownQueue, demand: LEAST_CPU }, Number.POSITIVE_INFINITY);
    this.serve({ name: queueFor(DEFAULT_DEMAND), demand: DEFAULT_DEMAND }, Number.POSITIVE_INFINITY);
  }

  /** Takes the list of shared queues that have work. */
  review(news: readonly QueueNews[]): void {
    for (const queue of news) this.serve(queue);
    for (const puller of this.pullers.values()) {
      if (performance.now() - puller.heardAt > FORGET_MS) this.close(puller);
    }
    const { total, bundles } = this.ledger;
    const [unreserved, holdings] = [minus(total, bundles.reserved), this.ledger.holdings()];
    const starving = news.filter(
      ({ demand, waitedMs = 0 }) => waitedMs >= STARVING_MS && fits(demand, attainable(unreserved, holdings, waitedMs)),
    );
    this.savingFor = starving.sort((a, b) => (b.waitedMs ?? 0) - (a.waitedMs ?? 0))[0];
    this.roomChanged();
  }

  serve({ name, demand }: QueueNews, heardAt = performance.now()): void {
    const known = this.pullers.get(name);
    if (known) known.heardAt = Math.max(known.heardAt, heardAt);
    if (known || this.stopped || !fits(demand, this.ledger.total)) return;
    const puller = { name, demand, heardAt, bell: new Bell(), stop: new AbortController() };
    this.pullers.set(name, puller);
    void this.pull(puller);
  }

  /** What a queue may have of these resources. Savings are kept from the other shared queues. */
  available(resources: Resources, forQueue?: string): Resources {
    const { savingFor } = this;
    const exempt = !savingFor || forQueue === savingFor.name || forQueue === this.ownQueue;
    return exempt ? resources : minus(resources, savingFor.demand);
  }

  roomChanged(): void {
    for (const puller of this.pullers.values()) puller.bell.ring();
  }

  stop(): void {
    this.stopped = true;
    for (const puller of this.pullers.values()) this.close(puller);
  }

  private close(puller: Puller): void {
    this.pullers.delete(puller.name);
    puller.stop.abort();
  }

  private async pull(puller: Puller): Promise<void> {
    const { name, demand, bell } = puller;
    const { signal } = puller.stop;
    const feed = this.store.tickets.feed(name, this.node);
    signal.addEventListener("abort", () => feed.close());
    const roomSoon = () => this.available(plus(this.ledger.offer, { cpu: this.ledger.ending() }), name);
    while (!signal.aborted) {
      if (!fits(demand, roomSoon())) {
        await bell.sleep(FORGET_MS, signal);
        continue;
      }
      try {
        const ticket = await feed.next();
        if (!ticket) continue;
        const claim = this.store.run("claim", { ticket: ticket.id, report: this.report(name) });
        void ticket.discard();
        const { claimed, sequence, left } = await claim;
        if (claimed > 0) {
          if (this.savingFor?.name === name) this.savingFor = undefined;
          if (this.pullers.delete(name)) this.pullers.set(name, puller);
          // The claim travels by another connection. Until it is here, the node thinks that it still has the room.
          while (this.seen() < sequence && !signal.aborted) await bell.sleep(PAUSE_MS, signal);
          if (left && name !== this.ownQueue && !fits(demand, this.ledger.offer))
            await new Bell().sleep(TURN_MS, signal);
        } else if (left) await bell.sleep(PAUSE_MS, signal);
      } catch (error) {
        if (signal.aborted) return;
        this.store.log.debug({ err: error, queue: name }, "could not pull");
        await new Bell().sleep(PAUSE_MS, signal);
      }
    }
  }
}
