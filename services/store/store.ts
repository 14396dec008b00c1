import { setMaxListeners } from "node:events";
import type { Redis } from "ioredis";
import { FleetError, hasReason, messageOf } from "../../core/errors.js";
import { checkNamespace } from "../../core/names.js";
import type { Logger } from "../host/log.js";
import type { BlobStore } from "./blobs/blob-store.js";
import { openBlobStore } from "./blobs/open.js";
import { Dialer } from "./connection.js";
import { NamespaceStore } from "./namespace-store.js";
import type { Endpoint } from "./redis-url.js";
import { checkReplicas, checkSettings, refuseClusterNode } from "./settings.js";
import { FLEET_TAG, Shard, type ShardOptions } from "./shard.js";
import { TokenTable } from "./tokens.js";

export interface StoreOptions extends ShardOptions {
  redisUrl: string;
  blobs: string;
  allowVolatileRedis?: boolean;
}

/** The version of all that is stored in Redis and in the blob store. */
export const FORMAT_VERSION = 1;

const NAMESPACES = `tf:{${FLEET_TAG}}:namespaces`;
/** Set by whoever takes a backup (docs/operations.md). */
const KEEP_BLOBS = `tf:{${FLEET_TAG}}:keep-blobs`;

/** A process's connections to Redis and the blob store. */
export class Store {
  readonly tokens: TokenTable;
  readonly log: Logger;
  private readonly opened = new Map<string, Promise<NamespaceStore>>();
  /** In a Cluster, one for each open namespace. */
  private readonly shards: Shard[] = [];
  private readonly closing = new AbortController();

  /** `home` has the keys that belong to no namespace, and unless Redis is a Cluster all others too. */
  private constructor(
    private readonly dialer: Dialer,
    private readonly home: Shard,
    readonly blobs: BlobStore,
    private readonly options: StoreOptions,
  ) {
    setMaxListeners(0, this.closed);
    this.log = options.log;
    this.tokens = new TokenTable(home);
    this.adopt(home);
  }

  static async open(options: StoreOptions): Promise<Store> {
    const dialer = new Dialer(options.redisUrl);
    const home = await Shard.open(dialer, FLEET_TAG, options);
    try {
      await checkPrimaries(dialer, home, options.allowVolatileRedis ?? false);
      const blobs = await openBlobStore(options.blobs);
      await blobs.check();
      await home.memory.refresh();
      return new Store(dialer, home, blobs, options);
    } catch (error) {
      home.close();
      throw error;
    }
  }

  /** Whether it can serve. In a Cluster, one namespace that it can serve is enough. */
  get isReady(): boolean {
    return this.home.isReady && (this.shards.length === 0 || this.shards.some((shard) => shard.isReady));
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
    return this.home.redis.smembers(NAMESPACES);
  }

  /** Whether a backup has asked that no blob be deleted for now. */
  async keepsBlobs(): Promise<boolean> {
    return (await this.home.redis.exists(KEEP_BLOBS)) === 1;
  }

  /** Does not wait for Redis, which may be down. Commands in flight are rejected. */
  close(): void {
    this.closing.abort();
    this.blobs.close();
  }

  private async openNamespace(name: string): Promise<NamespaceStore> {
    const shard = this.dialer.cluster ? await this.openShard(name) : this.home;
    const namespace = new NamespaceStore(this, shard, name);
    const format = await shard.redis.get(namespace.key("format"));
    if (format === null) {
      await this.home.replicated((redis) => redis.sadd(NAMESPACES, name));
      await shard.replicated((redis) => redis.set(namespace.key("format"), FORMAT_VERSION, "NX"));
    } else if (!(Number(format) <= FORMAT_VERSION)) {
      if (shard !== this.home) shard.close();
      throw new FleetError(
        "NEWER_FORMAT",
        `Namespace ${name} is stored in format ${format}, and this taskfleet reads up to ${FORMAT_VERSION}. Upgrade it.`,
      );
    }
    if (shard !== this.home) this.shards.push(shard);
    return namespace;
  }

  private async openShard(name: string): Promise<Shard> {
    const shard = await Shard.open(this.dialer, name, this.options);
    try {
      // The shard may have joined the cluster since this process started.
      await checkSettings(shard.redis, this.options.allowVolatileRedis ?? false);
      await shard.memory.refresh();
      this.closed.throwIfAborted();
    } catch (error) {
      shard.close();
      throw error;
    }
    this.adopt(shard);
    return shard;
  }

  private adopt(shard: Shard): void {
    this.closed.addEventListener("abort", () => shard.close());
    // A promoted replica has settings of its own. Running work is better served by going on than by stopping.
    shard.redis.on("ready", () => {
      checkSettings(shard.redis, this.options.allowVolatileRedis ?? false).catch((error: unknown) => {
        if (hasReason(error, "BAD_CONFIGURATION")) this.log.warn(error.message);
      });
    });
  }
}

async function checkPrimaries(dialer: Dialer, home: Shard, allowVolatile: boolean): Promise<void> {
  const check = async (redis: Redis) => {
    await checkSettings(redis, allowVolatile);
    await checkReplicas(redis, home.waitReplicas);
  };
  if (!dialer.cluster) return refuseClusterNode(home.redis).then(() => check(home.redis));
  const checkShard = async (primary: Endpoint) => {
    const redis = await dialer.visit(primary);
    try {
      await check(redis);
    } catch (error) {
      const reason = error instanceof FleetError ? error.reason : "UNAVAILABLE";
      throw new FleetError(reason, `The shard at ${primary.host}:${primary.port}: ${messageOf(error)}`);
    } finally {
      redis.disconnect();
    }
  };
  await Promise.all((await dialer.cluster.lookUp(FLEET_TAG)).primaries.map(checkShard));
}
