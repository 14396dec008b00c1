import { setTimeout as sleep } from "node:timers/promises";
import { rowKey } from "../../core/ids.js";
import { minus, type Resources, toUnits } from "../../core/scheduling/resources.js";
import type { Profile } from "../../core/tasks/profile.js";
import type { StoredText } from "../../core/values/stored.js";
import { createLog } from "../../services/host/log.js";
import { VERSION } from "../../services/host/version.js";
import { type NamespaceStore, newSubscriberId } from "../../services/store/namespace-store.js";
import type { Claim, NodeReport, QueueNews } from "../../services/store/node-protocol.js";
import { Store } from "../../services/store/store.js";
import type { Ledger } from "../../workers/supervisor/intake/ledger.js";
import { Pullers } from "../../workers/supervisor/intake/pullers.js";
import { Lease } from "../../workers/supervisor/lease.js";
import { Committer } from "../../workers/supervisor/outcomes/committer.js";

const TOTAL = toUnits({ cpu: 2, memory: 2 ** 32 });
const ONE_CPU = toUnits({ cpu: 1 });

/**
 * A node of two CPUs with no executors. Its connections, heartbeats, BullMQ workers and commits are a supervisor's own
 * code. It answers each task with `true`, after as long as `durationsUs` gives for its function.
 */
export class StandIn {
  /** Tasks that it has been given. */
  tasks = 0;
  private readonly id = newSubscriberId();
  private readonly stopped = new AbortController();
  private readonly committer: Committer;
  private readonly pullers: Pullers;
  private readonly lease: Lease;
  private running = 0;
  private beats = 0;
  private offerGrew = false;

  private constructor(
    private readonly store: NamespaceStore,
    private readonly durationsUs: Record<string, number>,
  ) {
    const report = () => this.report();
    const dead = () => {
      throw new Error("A stand-in lost its lease: the machine is too busy for this probe.");
    };
    const ledger = { total: TOTAL, bundles: { reserved: {} }, holdings: () => [], ending: () => 0 };
    Object.defineProperty(ledger, "offer", { get: () => this.free });
    this.committer = new Committer(store, { report, dead, hasNews: () => this.offerGrew });
    this.pullers = new Pullers(store, this.id, ledger as unknown as Ledger, report, () => this.lease.seen);
    this.lease = new Lease(
      store,
      this.id,
      {
        report,
        dead,
        record: () => ({ host: "stand-in", pid: process.pid, fetchedBytes: 0, executors: 0, version: VERSION }),
        activity: () => ({ beat: this.beats++, sentAtMs: Date.now(), timings: [], ended: [], running: [] }),
        message: (message) => message.kind === "claim" && void this.run(message),
        missed: dead,
        queues: (news) => this.pullers.review(news),
        reserved() {},
        drain() {},
      },
      this.stopped.signal,
    );
  }

  static async join(redisUrl: string, blobs: string, durationsUs: Record<string, number>): Promise<StandIn> {
    const store = await Store.open({ redisUrl, blobs, log: createLog("stand-in", "error") });
    const node = new StandIn(await store.namespace("default"), durationsUs);
    await node.store.overhear("queues", { message: (news: QueueNews) => node.pullers.serve(news) });
    await node.lease.join(TOTAL);
    node.pullers.start();
    return node;
  }

  stop(): void {
    this.stopped.abort();
    this.pullers.stop();
    this.store.store.close();
  }

  private get free(): Resources {
    return minus(TOTAL, { cpu: this.running * Number(ONE_CPU.cpu) });
  }

  private report(): NodeReport {
    this.offerGrew = false;
    return { node: this.id, seen: this.lease.seen, free: this.free };
  }

  private async run({ token, tasks, profiles }: Claim): Promise<void> {
    const name = (JSON.parse(Object.values(profiles)[0] as string) as Profile).function;
    const us = Number(this.durationsUs[name]);
    this.tasks += tasks.length;
    this.running++;
    this.pullers.roomChanged();
    await sleep((tasks.length * us) / 1000);
    this.committer.measure(name, us, 4, true);
    for (const [id] of tasks) this.committer.add({ key: rowKey(id), token, ageMs: 0, values: ["jtrue" as StoredText] });
    this.committer.add(token);
    this.running--;
    this.offerGrew = true;
    this.pullers.roomChanged();
  }
}
