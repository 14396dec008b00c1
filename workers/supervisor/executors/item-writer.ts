import { setTimeout as sleep } from "node:timers/promises";
import { FleetError } from "../../../core/errors.js";
import { hashId, instanceId } from "../../../core/ids.js";
import { storeBlob } from "../../../core/values/stored.js";
import type { Namespace } from "../../../services/api/namespace.js";
import { staleAttempt } from "../../../services/api/submission/submit.js";
import { PRESSURE } from "../../../services/store/memory.js";
import type { Fence, PutRecord } from "../../../services/store/scripts.js";
import type { ItemRequest } from "../../link/messages.js";
import type { ObjectCache } from "../object-cache.js";
import type { Attempt } from "../work.js";

const ITEMS_PER_SCRIPT = 500;
const BYTES_PER_SCRIPT = 1024 * 1024;

/** Stores a generator's items in order. Those that come while a script runs share the next. */
export class ItemWriter {
  private queue: ItemRequest[] = [];
  private writing: Promise<void> = Promise.resolve();

  constructor(
    private readonly attempt: Attempt,
    private readonly fence: Fence,
    private readonly namespace: Namespace,
    private readonly cache: ObjectCache,
  ) {}

  /** Resolves when the item is stored. After one failure, all later items fail too. */
  write(item: ItemRequest, signal: AbortSignal): Promise<void> {
    if (this.queue.push(item) === 1) this.writing = this.writing.then(() => this.drain(signal));
    return this.writing;
  }

  private async drain(signal: AbortSignal): Promise<void> {
    const { store } = this.namespace;
    const instance = instanceId(this.attempt.id, this.fence.node, this.fence.token);
    const requests = this.queue;
    this.queue = [];
    for (let at = 0; at < requests.length; ) {
      const from = (requests[at] as ItemRequest).position;
      const items: PutRecord[] = [];
      let [bytes, last] = [0, false];
      while (at < requests.length && items.length < ITEMS_PER_SCRIPT && bytes < BYTES_PER_SCRIPT) {
        const { position, value, holds } = requests[at++] as ItemRequest;
        last = value === undefined;
        if (value === undefined) break;
        const text =
          typeof value === "string" ? value : storeBlob(await this.cache.upload(this.namespace, value, signal));
        items.push({ id: hashId(`item:${instance}:${position}`), text, holds });
        bytes += text.length + (holds?.length ?? 0);
      }
      while ((await store.shard.memory.share(bytes)) > PRESSURE.refuseChildren) await sleep(100, undefined, { signal });
      const reply = await store.run("yield", { fence: this.fence, from, items, last });
      if (reply === "stale") throw staleAttempt();
      if (reply !== "ok") throw new FleetError("UNAVAILABLE", "An item took too long to store.");
    }
  }
}
