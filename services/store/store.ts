import { setMaxListeners } from "node:events";
import type { Redis } from "ioredis";
import { FleetError } from "../../core/errors.js";
import { checkNamespace } from "../../core/names.js";
import type { Logger } from "../host/log.js";
import type { BlobStore } from "./blobs/blob-store.js";
import { openBlobStore } from "./blobs/open.js";
import { connectRedis } from "./connection.js";
import { MemoryGauge } from "./memory.js";
import { NamespaceStore } from "./namespace-store.js";
import { checkSettings } from "./settings.js";
import { Subscriptions } from "./subscriptions.js";
import { TokenTable } from "./tokens.js";

export interface StoreOptions {
  redisUrl: string;
  blobs: string;
  allowVolatileRedis?: boolean;
  log: Logger;
}

/** The version of all that is stored in Redis and in the blob store. */
export const FORMAT_VERSION = 1;

const NAMESPACES = "tf:namespaces";

/** A process's connections to Redis and the blob store. */
export class Store {
  readonly memory: MemoryGauge;
  readonly tokens: TokenTable;
  private readonly opened = new Map<string, Promise<NamespaceStore>>();
  private readonly closing = new AbortController();

  private constructor(
    readonly redis: Redis,
    readonly subscriptions: Subscriptions,
    readonly blobs: BlobStore,
    readonly log: Logger,
  ) {
    this.memory = new MemoryGauge(redis);
    setMaxListeners(0, this.closing.signal);
    this.tokens = new TokenTable(redis);
    let wasReady = true;
    redis.on("reconnecting", () => {
      if (wasReady) log.warn("lost the connection to Redis; reconnecting");
      wasReady = false;
    });
    redis.on("ready", () => {
      wasReady = true;
      log.info("connected to Redis again");
    });
  }

  static async open({ redisUrl, blobs: location, allowVolatileRedis = false, log }: StoreOptions): Promise<Store> {
    const redis = await connectRedis(redisUrl);
    try {
      await checkSettings(redis, allowVolatileRedis);
      const blobs = await openBlobStore(location);
      await blobs.check();
      const store = new Store(redis, new Subscriptions(await connectRedis(redisUrl)), blobs, log);
      await store.memory.refresh();
      return store;
    } catch (error) {
      redis.disconnect();
      throw error;
    }
  }

  get isReady(): boolean {
    return this.redis.status === "ready" && this.subscriptions.isReady;
  }

  /** Aborts when the store is closed. */
  get closed(): AbortSignal {
    return this.closing.signal;
  }

  /** Opens a namespace, and creates it if need be. Refuses one that a newer taskfleet has written. */
  namespace(name: string): Promise<NamespaceStore> {
    let opening = this.opened.get(name);
    if (!opening) {
      opening = this.openNamespace(checkNamespace(name));
      this.opened.set(name, opening);
      opening.catch(() => this.opened.delete(name));
    }
    return opening;
  }

  namespaceNames(): Promise<string[]> {
    return this.redis.smembers(NAMESPACES);
  }

  /** Does not wait for Redis, which may be down. Commands in flight are rejected. */
  close(): void {
    this.closing.abort();
    this.subscriptions.close();
    this.redis.disconnect();
    this.blobs.close();
  }

  private async openNamespace(name: string): Promise<NamespaceStore> {
    const namespace = new NamespaceStore(this, name);
    const format = await this.redis.get(namespace.key("format"));
    if (format === null) {
      await this.redis.sadd(NAMESPACES, name);
      await this.redis.set(namespace.key("format"), FORMAT_VERSION, "NX");
    } else if (!(Number(format) <= FORMAT_VERSION)) {
      throw new FleetError(
        "NEWER_FORMAT",
        `Namespace ${name} is stored in format ${format}, and this taskfleet reads up to ${FORMAT_VERSION}. Upgrade it.`,
      );
    }
    return namespace;
  }
}
