import { failureOf } from "../../../core/failure.js";
import { ID_LENGTH, type ObjectId } from "../../../core/ids.js";
import type { GpuDevices } from "../../../core/scheduling/gpu-devices.js";
import { GuardedPolicy } from "../../../core/scheduling/guarded-policy.js";
import {
  DefaultPolicy,
  type Effect,
  type LocalPolicy,
  type LocalTask,
  type NodeEvent,
  type NodeView,
} from "../../../core/scheduling/local-policy.js";
import { fits, type Resources } from "../../../core/scheduling/resources.js";
import { type BlobPointer, isBlob, parseBlob } from "../../../core/values/stored.js";
import type { Failure } from "../../../proto/gen/index.js";
import type { Namespace } from "../../../services/api/namespace.js";
import type { PreparedTask } from "../../../services/api/submission/prepare.js";
import type { PutRecord } from "../../../services/store/scripts.js";
import type { ObjectCache } from "../object-cache.js";
import type { Work } from "../work.js";
import { Ledger } from "./ledger.js";

export interface SchedulerListener {
  start(work: Work): void;
  /** The work will not start here. With a failure, it cannot start anywhere. */
  reject(work: Work, failure?: Failure): void;
  /** The node's offer has grown. */
  roomChanged(): void;
}

/** Work that could start but for resources goes back to its queue after this long: another node may be idle. */
const PATIENCE_MS = 100;

/** Tells the policy of events, and carries out its decisions. */
export class LocalScheduler implements NodeView {
  readonly ledger: Ledger;
  /** For work in bundles and calls to actors. The store has given them their room, so they wait only for objects. */
  private readonly settled = new DefaultPolicy();
  private readonly queued = new Map<Work, { counted: boolean; runnableSince?: number }>();
  private readonly wanted = new Map<ObjectId, { blob: BlobPointer; works: Set<Work>; rebuilding: boolean }>();
  private fetches = 0;
  private patience: NodeJS.Timeout | undefined;

  constructor(
    total: Resources,
    gpus: GpuDevices | undefined,
    private readonly policy: LocalPolicy,
    private readonly cache: ObjectCache,
    private readonly namespace: Namespace,
    private readonly listener: SchedulerListener,
  ) {
    this.ledger = new Ledger(total, gpus, () => listener.roomChanged());
  }

  get free(): Resources {
    return this.ledger.free;
  }

  isLocal(object: string): boolean {
    const blob = this.wanted.get(object as ObjectId)?.blob;
    return blob ? this.cache.has(blob.sha256) : this.cache.hasObject(object);
  }

  /** Takes the sum of the node's bundles. */
  reserve(reserved: Resources): void {
    this.ledger.reserve(reserved);
    if (this.queued.size > 0) this.step({ kind: "worker-available" });
  }

  /** Places on this node the new tasks that the policy keeps. An idle node may still take them away. */
  submitted(tasks: readonly PreparedTask[], puts: readonly PutRecord[], node: string): void {
    for (const { id, text } of puts) if (isBlob(text)) this.cache.name(id, parseBlob(text));
    const candidates = new Map<LocalTask, PreparedTask>();
    for (const task of tasks) {
      const { extra, owns, needs, inputs = 0 } = task.record;
      const { function: name, demand, group } = task.resolved.profile;
      if (group || extra?.home || extra?.spread || extra?.actor || extra?.gate) continue;
      for (const [id, text] of owns ?? []) this.cache.name(id, parseBlob(text));
      const objects = needs?.slice(0, inputs * ID_LENGTH).match(/.{40}/g) ?? [];
      candidates.set({ function: name, demand, objects }, task);
    }
    if (candidates.size === 0) return;
    const event = { kind: "task-submitted", tasks: [...candidates.keys()] } as const;
    for (const effect of this.policy.step(event, this)) {
      if (effect.kind !== "keep") this.carryOut(effect);
      const record = effect.kind === "keep" && candidates.get(effect.task)?.record;
      if (record) record.extra = { ...record.extra, home: node, movable: true };
    }
  }

  /** Counts the work against the offer from the moment of its claim, before its inputs are known. */
  expect(work: Work): void {
    this.queued.set(work, { counted: true });
    this.ledger.count(work, 1);
  }

  assign(work: Work): void {
    if (!this.queued.has(work)) return;
    work.objects = [...work.blobs.keys()];
    for (const [id, blob] of work.blobs) {
      const wanted = this.wanted.get(id) ?? { blob, works: new Set<Work>(), rebuilding: false };
      this.wanted.set(id, wanted);
      wanted.works.add(work);
      this.cache.name(id, blob);
      this.cache.pin(blob.sha256);
      if (wanted.rebuilding) this.uncount(work);
    }
    this.step({ kind: "task-assigned", task: work }, isSettled(work));
    if (this.queued.has(work)) this.patience ??= setInterval(() => this.giveBackOverdue(), PATIENCE_MS / 2);
  }

  /** Call when any of the work's attempts has changed state. */
  update(work: Work): void {
    if (work.isOver) this.letGoOfObjects(work);
    if (work.isOver && this.queued.has(work)) {
      this.dequeue(work);
      (isSettled(work) ? this.settled : this.policy).withdraw(work);
    } else {
      const before = this.ledger.held.get(work);
      if (!before) return;
      // A task that waits for others gives its CPU back, and keeps the rest.
      const now = work.isOver ? {} : work.active > 0 || work.profile.actor ? work.demand : { ...work.demand, cpu: 0 };
      if (now === before) return;
      this.ledger.hold(work, now);
      if (now === work.demand) return;
    }
    this.step({ kind: "worker-available" });
    this.listener.roomChanged();
  }

  /** Gives back all work that has not started. */
  giveBackAll(): void {
    for (const work of [...this.queued.keys()].reverse()) this.listener.reject(work);
  }

  private step(event: NodeEvent, settled = false): void {
    const effects = settled
      ? this.settled.step(event, { free: this.ledger.total, isLocal: (object) => this.isLocal(object) })
      : this.policy.step(event, this);
    for (const effect of effects) this.carryOut(effect);
  }

  private carryOut(effect: Effect): void {
    if (effect.kind === "fetch") this.fetch(effect.object as ObjectId);
    else if (effect.kind === "start") this.start(effect.task as Work);
  }

  private start(work: Work): void {
    if (!this.queued.has(work)) return;
    // Whatever a policy says, the node is not over-reserved.
    const hasRoom = work.claim.bundle ? this.queued.get(work)?.counted : fits(work.demand, this.free);
    if (!hasRoom || !this.hasObjects(work)) return this.listener.reject(work);
    this.dequeue(work);
    this.ledger.hold(work, work.demand);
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
    this.ledger.count(work, -1);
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
    this.fetches++;
    const fetched = this.cache.fetch(this.namespace, id, wanted.blob, onLost).finally(() => this.fetches--);
    fetched.then(
      () => {
        wanted.rebuilding = false;
        for (const settled of [true, false]) this.step({ kind: "object-available", object: id }, settled);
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

  /** Whether only the policy keeps an idle node from its earliest work. */
  private isStalled(): boolean {
    const earliest = [...this.queued.keys()].find((work) => work.prepared && !isSettled(work));
    const isBusy = [...this.ledger.held.keys()].some(
      (work) => work.active > 0 && !work.profile.actor && !isSettled(work),
    );
    return earliest !== undefined && !isBusy && this.fetches === 0 && fits(earliest.demand, this.free);
  }

  private giveBackOverdue(): void {
    if (this.policy instanceof GuardedPolicy && this.isStalled()) {
      this.policy.stalled();
      this.step({ kind: "worker-available" });
    }
    const now = performance.now();
    for (const [work, entry] of this.queued) {
      if (!work.prepared || !this.hasObjects(work)) continue;
      entry.runnableSince ??= now;
      if (now - entry.runnableSince >= PATIENCE_MS / 2) this.listener.reject(work);
    }
  }
}

function isSettled({ claim }: Work): boolean {
  return claim.bundle !== undefined || claim.actor !== undefined;
}
