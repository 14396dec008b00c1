// Redis Cluster. A namespace lies wholly in one slot, so it needs only an ordinary connection that follows that slot.
// ioredis's own Cluster client would follow ASK while a slot is moving, and run a script on half of a namespace's keys.
import { createConnection, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import { AbstractConnector, type Redis, type RedisOptions } from "ioredis";
import { FleetError, hasReason, messageOf } from "../../core/errors.js";
import type { Endpoint } from "./redis-url.js";

type SlotRange = [first: number, last: number, ...servers: [host: string | null, port: number, ...more: unknown[]][]];

export interface SlotView {
  /** The primary for the tag that was asked about. */
  owner: Endpoint;
  primaries: Endpoint[];
}

const DISCONNECT_MS = 500;

const addressOf = ({ host, port }: Endpoint) => `${host}:${port}`;
const distinct = (servers: Endpoint[]) => [...new Map(servers.map((server) => [addressOf(server), server])).values()];

/** Asks the cluster who has a slot now. */
export class ClusterMap {
  /** The seeds and all nodes heard of, in the order in which to ask them. */
  private nodes: Endpoint[];

  constructor(
    private readonly seeds: Endpoint[],
    private readonly visit: (node: Endpoint) => Promise<Redis>,
  ) {
    this.nodes = seeds;
  }

  async lookUp(tag: string): Promise<SlotView> {
    let cause: unknown;
    for (const node of this.nodes) {
      // The next look-up starts elsewhere: this node may be down, or have an old view.
      this.nodes = [...this.nodes.filter((other) => addressOf(other) !== addressOf(node)), node];
      try {
        return await this.ask(node, tag);
      } catch (error) {
        if (hasReason(error, "BAD_CONFIGURATION")) throw error;
        cause = error;
      }
    }
    throw new FleetError("UNAVAILABLE", `No node of the Redis Cluster can serve. ${messageOf(cause)}`);
  }

  private async ask(node: Endpoint, tag: string): Promise<SlotView> {
    const redis = await this.visit(node);
    const [info, slot, ranges] = await Promise.all([
      redis.cluster("INFO"),
      redis.cluster("KEYSLOT", `{${tag}}`),
      redis.cluster("SLOTS"),
    ])
      .catch((error: unknown) => {
        if (!messageOf(error).includes("cluster support disabled")) throw error;
        throw new FleetError("BAD_CONFIGURATION", `The Redis at ${addressOf(node)} is no cluster. Use redis://.`);
      })
      .finally(() => redis.disconnect());
    const serversOf = ([, , ...servers]: SlotRange) =>
      servers.map(([host, port]) => ({ host: host || node.host, port }));
    const range = ranges.find(([first, last]) => first <= slot && slot <= last);
    if (!range || !info.includes("cluster_state:ok")) throw new Error(`${addressOf(node)} says that it is down.`);
    const current = [...this.seeds, ...ranges.flatMap(serversOf)];
    const addresses = new Set(current.map(addressOf));
    this.nodes = distinct([...this.nodes.filter((known) => addresses.has(addressOf(known))), ...current]);
    return {
      owner: serversOf(range)[0] as Endpoint,
      primaries: distinct(ranges.map((each) => serversOf(each)[0] as Endpoint)),
    };
  }
}

/** Has ioredis connect, each time, to the present owner of the tag's slot. BullMQ's copies of a connection inherit it. */
export function slotConnector(
  map: ClusterMap,
  tag: string,
  tls: ConnectionOptions | undefined,
  pause: (attempt: number) => number | null,
): RedisOptions["Connector"] {
  return class extends AbstractConnector {
    constructor() {
      super(DISCONNECT_MS);
    }

    override check(info: { role?: string }): boolean {
      return info.role !== "slave";
    }

    async connect(): Promise<Socket> {
      this.connecting = true;
      const owner = await this.findOwner();
      if (!this.connecting) throw new Error("Connection is closed.");
      const stream = tls ? connectTls({ ...owner, ...tls }) : createConnection(owner);
      this.stream = stream.once("error", (error) => {
        this.firstError = error;
      });
      return stream;
    }

    private async findOwner(): Promise<Endpoint> {
      for (let attempt = 1; ; attempt++) {
        try {
          return (await map.lookUp(tag)).owner;
        } catch (error) {
          const pauseMs = this.connecting ? pause(attempt) : null;
          if (pauseMs === null) throw error;
          await sleep(pauseMs);
        }
      }
    }
  };
}
