import { plus, positive, type Resources } from "./resources.js";

/** What placement groups have of one node, as the node sees it. */
export class BundleLedger {
  /** The sum of the node's bundles. */
  reserved: Resources = {};
  /** What other work cannot have: what is reserved, or more while tasks of a released bundle are still stopping. */
  withheld: Resources = {};
  private readonly used = new Map<string, Resources>();
  private usedInAll: Resources = {};

  /** Returns the change in what is withheld. */
  reserve(reserved: Resources): Resources {
    this.reserved = reserved;
    return this.withhold();
  }

  /** Counts `times × amount` more as used in the bundle. Returns the change in what is withheld. */
  use(bundle: string, amount: Resources, times: number): Resources {
    const used = positive(plus(this.used.get(bundle) ?? {}, amount, times));
    if (Object.keys(used).length > 0) this.used.set(bundle, used);
    else this.used.delete(bundle);
    this.usedInAll = plus(this.usedInAll, amount, times);
    return this.withhold();
  }

  /** Its part of the node's report; nothing on a node that has no groups. */
  report(): { withheld: Resources; used?: Record<string, Resources> } | undefined {
    if (this.used.size > 0) return { withheld: this.withheld, used: Object.fromEntries(this.used) };
    for (const _ in this.withheld) return { withheld: this.withheld };
    return undefined;
  }

  private withhold(): Resources {
    const before = this.withheld;
    this.withheld = plus(this.reserved, positive(plus(this.usedInAll, this.reserved, -1)));
    return plus(this.withheld, before, -1);
  }
}
