import type { ObjectId } from "../../../core/ids.js";
import { slices } from "../../../core/slices.js";
import type { NamespaceStore } from "../../store/namespace-store.js";

const GATHER_MS = 50;

/** Releases results that were delivered and that nobody can ask for again, many at a time. Those it misses expire as usual. */
export class DeliveredResults {
  private ids: ObjectId[] = [];

  constructor(private readonly store: NamespaceStore) {}

  add(ids: readonly ObjectId[]): void {
    if (this.ids.length === 0) setTimeout(() => this.release(), GATHER_MS).unref();
    for (const id of ids) this.ids.push(id);
  }

  private release(): void {
    for (const ids of slices(this.ids, 1000)) {
      this.store.run("free", { ids }).catch((error) => this.store.report(error, "could not free"));
    }
    this.ids = [];
  }
}
