import { failureOf } from "../../core/failure.js";
import type { ObjectId } from "../../core/ids.js";
import { BundleLedger } from "../../core/scheduling/bundle-ledger.js";
import type { GpuDevices, GpuShare } from "../../core/scheduling/gpu-devices.js";
import {
  DefaultPolicy,
  type LocalPolicy,
  type LocalTask,
  type NodeEvent,
  type NodeView,
} from "../../core/scheduling/local-policy.js";
import { fits, minus, plus, type Resources } from "../../core/scheduling/resources.js";
import type { Holding } from "../../core/scheduling/starvation.js";
import type { BlobPointer } from "../../core/values/stored.js";
import type { Failure } from "../../proto/gen/index.js";
import type { Namespace } from "../../services/api/namespace.js";
import type { PreparedTask } from "../../services/api/submission/prepare.js";
import type { ObjectCache } from "./object-cache.js";
import type { Work } from "./work.js";

export interface SchedulerListener {
  start(work: Work): void;
  /** The work will not start here. With a failure, it cannot start anywhere. */
  reject(work: Work, failure?: Failure): void;
  /** The node's offer has grown. */
  roomChanged(): void;
}

/** Work that could start but for resources goes back to its queue after this long: another node may be idle. */
const PATIENCE_MS = 100;
/** Work that is expected to take no longer is about to end, so the next batch may already be fetched. */
const QUICK_US = 35_000;

/** Keeps the node's ledger of resources, tells the policy of events, and carries out its decisions. */
export class LocalScheduler implements NodeView {
  /** What no started work holds. CPU can be negative for a moment: a task that resumes does not wait for one. */
  free: Resources;
  /** What no work holds or is queued for. */
  offer: Resources;
  /** Placement groups' share, which is in neither of the two. Their work is counted there. */
  readonly bundles = new BundleLedger();
  /** The store gives a bundle only what it has room for, so its work waits for nothing but its objects. */
  private readonly inBundles = new DefaultPolicy();
  /** What each work is counted for: in `free` and `offer` once it has started, in `offer` alone before. */
  private readonly held = new Map<Work, Resources>();
  private readonly queued = new Map<Work, { counted: boolean; runnableSince?: number }>();
  private readonly wanted = new Map<ObjectId, { blob: BlobPointer; works: Set<Work>; rebuilding: boolean }>();
  private readonly gpuShares = new Map<Work, GpuShare>();
  private patience: NodeJS.Timeout | undefined;

  constructor(
    readonly total: Resources,
    private readonly gpus: GpuDevices | undefined,
    private readonly policy: LocalPolicy,
    private readonly cache: ObjectCache,
    private readonly namespace: Namespace,
    private readonly listener: SchedulerListener,
  ) {
    this.free = this.offer = total;
  }

  isLocal(object: string): boolean {
    const blob = this.wanted.get(object as ObjectId)?.blob;
    return blob !== undefined && this.cache.has(blob.sha256);
  }

  /** The offer as it will be when the quick work that is running has ended. */
  offerSoon(): Resources {
    let soon = this.offer;
    for (const [{ claim, overdue, sent, waiting }, held] of this.held) {
      const quick = claim.expectedUs > 0 && claim.expectedUs <= QUICK_US && sent && !overdue && waiting === 0;
      if (quick && !claim.bundle) soon = plus(soon, held);
    }
    return soon;
  }

  holdings(): Holding[] {
    const now = performance.now();
    return [...this.held].flatMap(([work, held]) => (work.claim.bundle ? [] : [[now - work.startedAt, held]]));
  }

  /** Takes the sum of the node's bundles. */
  reserve(reserved: Resources): void {
    this.withhold(this.bundles.reserve(reserved));
    this.step({ kind: "worker-available" });
  }

  /** Places on this node the new tasks that the policy keeps. An idle node may still take them away. */
  submitted(tasks: readonly PreparedTask[], node: string): void {
    const candidates = new Map<LocalTask, PreparedTask>();
    for (const task of tasks) {
      if (task.record.extra?.home || task.resolved.profile.group) continue;
      const { function: name, demand } = task.resolved.profile;
      const objects = task.record.needs?.match(/.{40}/g) ?? [];
      candidates.set({ function: name, demand, objects }, task);
    }
    if (candidates.size === 0) return;
    for (const effect of this.policy.step({ kind: "task-submitted", tasks: [...candidates.keys()] }, this)) {
      const record = effect.kind === "keep" && candidates.get(effect.task)?.record;
      if (record) record.extra = { ...record.extra, home: node, movable: true };
    }
  }

  /** Counts the work against the offer from the moment of its claim, before its inputs are known. */
  expect(work: Work): void {
    this.queued.set(work, { counted: true });
    this.count(work, 1);
  }

  assign(work: Work): void {
    if (!this.queued.has(work)) return;
    work.objects = [...work.blobs.keys()];
    for (const [id, blob] of work.blobs) {
      const wanted = this.wanted.get(id) ?? { blob, works: new Set<Work>(), rebuilding: false };
      this.wanted.set(id, wanted);
      wanted.works.add(work);
      this.cache.pin(blob.sha256);
      if (wanted.rebuilding) this.uncount(work);
    }
    this.step({ kind: "task-assigned", task: work }, work.claim.bundle !== undefined);
    if (this.queued.has(work)) this.patience ??= setInterval(() => this.giveBackOverdue(), PATIENCE_MS / 2);
  }

  /** Call when any of the work's attempts has changed state. */
  update(work: Work): void {
    if (work.isOver) this.letGoOfObjects(work);
    if (work.isOver && this.queued.has(work)) {
      this.dequeue(work);
      (work.claim.bundle ? this.inBundles : this.policy).withdraw(work);
    } else {
      const before = this.held.get(work);
      if (!before) return;
      // A task that waits for others gives its CPU back, and keeps the rest.
      const now = work.isOver ? {} : work.active > 0 || work.profile.actor ? work.demand : { ...work.demand, cpu: 0 };
      if (now === before) return;
      this.hold(work, before, now);
      if (now === work.demand) return;
    }
    this.step({ kind: "worker-available" });
    this.listener.roomChanged();
  }

  /** Gives back all work that has not started. */
  giveBackAll(): void {
    for (const work of [...this.queued.keys()].reverse()) this.listener.reject(work);
  }

  private hold(work: Work, before: Resources, now: Resources): void {
    if (this.gpus) this.withhold(this.holdDevices(work, this.gpus));
    const { bundle } = work.claim;
    const more = minus(now, before);
    this.withhold(bundle ? this.bundles.use(bundle, more, 1) : more);
    if (work.isOver) this.held.delete(work);
    else this.held.set(work, now);
  }

  /** Gives starting work its devices, or takes them back at its end. Returns the change in what is stranded. */
  private holdDevices(work: Work, gpus: GpuDevices): Resources {
    const [before, share] = [gpus.stranded, this.gpuShares.get(work)];
    if (!share) {
      const taken = gpus.take(work.demand.gpu ?? 0);
      this.gpuShares.set(work, taken);
      work.devices = gpus.describe(taken);
      if (gpus.stranded < before) queueMicrotask(() => this.listener.roomChanged());
    } else if (work.isOver) {
      gpus.giveBack(share);
      this.gpuShares.delete(work);
    }
    return { gpu: gpus.stranded - before };
  }

  private step(event: NodeEvent, inBundles = false): void {
    const effects = inBundles
      ? this.inBundles.step(event, { free: this.total, isLocal: (object) => this.isLocal(object) })
      : this.policy.step(event, this);
    for (const effect of effects) {
      if (effect.kind === "fetch") this.fetch(effect.object as ObjectId);
      else if (effect.kind === "start") this.start(effect.task as Work);
    }
  }

  private start(work: Work): void {
    if (!this.queued.has(work)) return;
    // Whatever a policy says, the node is not over-reserved.
    const hasRoom = work.claim.bundle ? this.queued.get(work)?.counted : fits(work.demand, this.free);
    if (!hasRoom || !this.hasObjects(work)) return this.listener.reject(work);
    this.dequeue(work);
    work.startedAt = performance.now();
    this.hold(work, {}, work.demand);
    this.listener.start(work);
  }

  private hasObjects(work: Work): boolean {
    return work.objects.every((object) => this.isLocal(object));
  }

  private dequeue(work: Work): void {
    this.uncount(work);
    this.queued.delete(work);
    if (this.queued.size > 0) return;
    clearInterval(this.patience);
    this.patience = undefined;
  }

  private uncount(work: Work): void {
    const entry = this.queued.get(work);
    if (!entry?.counted) return;
    entry.counted = false;
    this.count(work, -1);
  }

  /** For work that has not started. */
  private count({ claim, demand }: Work, times: number): void {
    if (claim.bundle) this.withhold(this.bundles.use(claim.bundle, demand, times));
    else this.offer = plus(this.offer, demand, -times);
  }

  private withhold(change: Resources): void {
    [this.free, this.offer] = [minus(this.free, change), minus(this.offer, change)];
  }

  private fetch(id: ObjectId): void {
    const wanted = this.wanted.get(id);
    if (!wanted) return;
    // The task that computes a lost object again may need the very room that its readers are queued for.
    const onLost = () => {
      wanted.rebuilding = true;
      for (const work of wanted.works) this.uncount(work);
      this.listener.roomChanged();
    };
    this.cache.fetch(this.namespace, id, wanted.blob, onLost).then(
      () => {
        wanted.rebuilding = false;
        for (const inBundles of [true, false]) this.step({ kind: "object-available", object: id }, inBundles);
      },
      (error: unknown) => {
        for (const work of wanted.works) if (this.queued.has(work)) this.listener.reject(work, failureOf(error));
      },
    );
  }

  private letGoOfObjects(work: Work): void {
    for (const id of work.objects) {
      const wanted = this.wanted.get(id);
      if (!wanted?.works.delete(work)) continue;
      this.cache.unpin(wanted.blob.sha256);
      if (wanted.works.size === 0) this.wanted.delete(id);
    }
  }

  private giveBackOverdue(): void {
    const now = performance.now();
    for (const [work, entry] of this.queued) {
      if (!work.prepared || !this.hasObjects(work)) continue;
      entry.runnableSince ??= now;
      if (now - entry.runnableSince >= PATIENCE_MS / 2) this.listener.reject(work);
    }
  }
}
