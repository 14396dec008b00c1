import { BundleLedger } from "../../../core/scheduling/bundle-ledger.js";
import type { GpuDevices, GpuShare } from "../../../core/scheduling/gpu-devices.js";
import { minus, plus, type Resources } from "../../../core/scheduling/resources.js";
import type { Holding } from "../../../core/scheduling/starvation.js";
import { QUICK_US } from "../../../services/store/node-protocol.js";
import type { Work } from "../work.js";

/** Who has which of a node's resources. */
export class Ledger {
  /** What no started work holds. CPU can be negative for a moment: a task that resumes does not wait for one. */
  free: Resources;
  /** What no work holds or is queued for. */
  offer: Resources;
  /** Placement groups' share, which is in neither of the two. Their work is counted there. */
  readonly bundles = new BundleLedger();
  /** What each started work holds. */
  readonly held = new Map<Work, Resources>();
  private readonly gpuShares = new Map<Work, GpuShare>();

  constructor(
    readonly total: Resources,
    private readonly gpus: GpuDevices | undefined,
    /** Work has started, and yet more is free than before. */
    private readonly grew: () => void,
  ) {
    this.free = this.offer = total;
  }

  /** The CPU of the quick work that is running, which will be free in a moment. */
  ending(): number {
    let cpu = 0;
    for (const [{ claim, overdue, sent, waiting }, held] of this.held) {
      const quick = claim.expectedUs > 0 && claim.expectedUs <= QUICK_US && sent && !overdue && waiting === 0;
      if (quick && !claim.bundle) cpu += held.cpu ?? 0;
    }
    return cpu;
  }

  holdings(): Holding[] {
    const now = performance.now();
    return [...this.held].flatMap(([work, held]) => (work.claim.bundle ? [] : [[now - work.startedAt, held]]));
  }

  /** Takes the sum of the node's bundles. */
  reserve(reserved: Resources): void {
    this.withhold(this.bundles.reserve(reserved));
  }

  /** Counts work that has not started against the offer, or with -1 takes it off. */
  count({ claim, demand }: Work, times: 1 | -1): void {
    if (claim.bundle) this.withhold(this.bundles.use(claim.bundle, demand, times));
    else this.offer = plus(this.offer, demand, -times);
  }

  /** Sets what a started work holds. */
  hold(work: Work, now: Resources): void {
    if (this.gpus) this.withhold(this.holdDevices(work, this.gpus));
    const before = this.held.get(work);
    if (!before) work.startedAt = performance.now();
    const more = before ? minus(now, before) : now;
    this.withhold(work.claim.bundle ? this.bundles.use(work.claim.bundle, more, 1) : more);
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
      if (gpus.stranded < before) queueMicrotask(this.grew);
    } else if (work.isOver) {
      gpus.giveBack(share);
      this.gpuShares.delete(work);
    }
    return { gpu: gpus.stranded - before };
  }

  private withhold(change: Resources): void {
    [this.free, this.offer] = [minus(this.free, change), minus(this.offer, change)];
  }
}
