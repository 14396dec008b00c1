import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import { Redis, type RedisOptions } from "ioredis";
import { FleetError, messageOf } from "../../core/errors.js";
import { readTlsFiles } from "../../core/tls-files.js";
import { ClusterMap, slotConnector } from "./cluster.js";
import { type Endpoint, parseRedisUrl, type RedisUrl } from "./redis-url.js";

/** A connection that owes a reply for this long is dropped and opened again: soon enough to keep a lease. */
export const SILENCE_MS = 4000;

const CONNECT_MS = 3000;

/** The server ran nothing, because it is not the primary for these keys, or not yet. */
const NOT_HERE = /^(READONLY|MASTERDOWN|MOVED|ASK|TRYAGAIN|CLUSTERDOWN)\b/;
const RECONNECT_AND_RESEND = 2;

const retryStrategy = (attempt: number) => Math.min(attempt * 50, 500);

// Commands wait out an outage and are sent again after it, which every script is safe for.
const OPTIONS = {
  lazyConnect: true,
  maxRetriesPerRequest: null,
  connectTimeout: CONNECT_MS,
  socketTimeout: SILENCE_MS,
  maxLoadingRetryTime: 200,
  retryStrategy,
  reconnectOnError: (error) => NOT_HERE.test(error.message) && RECONNECT_AND_RESEND,
  autoResubscribe: false,
  // ReplicaBarrier relies on a connection closing when its server changes.
  maintNotifications: "disabled",
} satisfies RedisOptions;

const TLS_NAMES = { ca: "the Redis URL's ca", cert: "the Redis URL's cert", key: "the Redis URL's key" };

/** Opens connections to the Redis that a URL names. Each follows its primary through failovers. */
export class Dialer {
  readonly url: RedisUrl;
  readonly cluster: ClusterMap | undefined;
  private readonly access: Pick<RedisOptions, "username" | "password"> & { tls: ConnectionOptions | undefined };

  constructor(url: string) {
    this.url = parseRedisUrl(url);
    const { topology, username, password, tls } = this.url;
    const secure = tls && { ...readTlsFiles(tls, TLS_NAMES, readFileSync), servername: tls.servername };
    this.access = { username, password, tls: secure };
    if (topology.kind === "cluster") this.cluster = new ClusterMap(topology.seeds, (node) => this.visit(node));
  }

  /** Whether the primary is found by asking, and so can change. */
  get isReplicated(): boolean {
    return this.url.topology.kind === "sentinel" || this.url.topology.kind === "cluster";
  }

  /** Connects to the primary for this hash tag. Fails promptly if nothing answers; after that it never gives up. */
  async connect(tag: string): Promise<Redis> {
    let patient = false;
    const pause = (attempt: number) => (patient ? retryStrategy(attempt) : null);
    const redis = await this.open({ ...OPTIONS, ...this.route(tag, pause) }, this.url.shown);
    patient = true;
    return redis;
  }

  /** A connection to one server for a few questions. It never reconnects. */
  visit(server: Endpoint): Promise<Redis> {
    const options = { ...OPTIONS, ...server, retryStrategy: null, reconnectOnError: null, socketTimeout: CONNECT_MS };
    return this.open(options, `${server.host}:${server.port}`);
  }

  /** `pause` says how long to wait before looking for the primary again, or null to give up. */
  private route(tag: string, pause: (attempt: number) => number | null): RedisOptions {
    const { topology, sentinelUsername, sentinelPassword } = this.url;
    switch (topology.kind) {
      case "socket":
        return { path: topology.path };
      case "single":
        return { ...topology.server, db: topology.db };
      case "cluster":
        return { Connector: slotConnector(this.cluster as ClusterMap, tag, this.access.tls, pause) };
      case "sentinel":
        return {
          sentinels: topology.sentinels.map((sentinel) => ({ ...sentinel })),
          name: topology.name,
          db: topology.db,
          sentinelUsername,
          sentinelPassword,
          sentinelTLS: this.access.tls,
          enableTLSForSentinelMode: this.access.tls !== undefined,
          sentinelCommandTimeout: CONNECT_MS,
          sentinelRetryStrategy: pause,
          sentinelReconnectStrategy: () => 1000,
          // A primary that is cut off from the sentinels may still answer us.
          failoverDetector: true,
        };
    }
  }

  private async open(options: RedisOptions, shown: string): Promise<Redis> {
    const redis = new Redis({ ...options, ...this.access, replyMapping: "legacy" });
    redis.setMaxListeners(0);
    let cause: unknown;
    redis.on("error", (error) => {
      cause = error;
    });
    try {
      await redis.connect();
      return redis;
    } catch (error) {
      redis.disconnect();
      if (error instanceof FleetError) throw error;
      throw new FleetError("UNAVAILABLE", `Cannot reach Redis at ${shown}: ${messageOf(cause ?? error)}`);
    }
  }
}

/** One section of INFO, by field. */
export async function readInfo(redis: Redis, section: string): Promise<Record<string, string>> {
  const lines = (await redis.info(section)).split("\r\n");
  return Object.fromEntries(lines.map((line) => line.split(":", 2) as [string, string]));
}
