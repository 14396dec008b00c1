import type { Fleet } from "../harness/fleet.js";
import type { Program } from "../harness/processes.js";
import type { FaultyProxy } from "../harness/proxy.js";
import { until } from "../harness/until.js";

/** The place of a gateway or a worker, which outlasts the processes that fill it. */
export class Seat {
  program!: Program;

  constructor(
    private readonly fleet: Fleet,
    /** Its way to Redis. */
    readonly uplink: FaultyProxy,
    /** A gateway has one: its clients' way to it. */
    readonly door?: FaultyProxy,
  ) {}

  /** A server does not start while Redis is away, so this tries until one does, as an init system would. */
  async fill(flags: string[] = []): Promise<void> {
    const { fleet, door } = this;
    const all = ["--redis", this.uplink.redisUrl, "--grace", "3s", ...flags];
    const start = async () => {
      if (!door) return fleet.addWorker(["--cpus", "2", "--kill-after", "500ms", ...all]);
      const gateway = await fleet.addGateway(all);
      door.target = gateway.address;
      return gateway;
    };
    this.program = await until("a server has started", start, 120_000);
  }
}

export interface Cluster {
  fleet: Fleet;
  gateways: Seat[];
  workers: Seat[];
  /** For clients. */
  address: string;
}

/** Gives a fleet that has only Redis two gateways and three workers, with a proxy on every connection. */
export async function seatServers(fleet: Fleet): Promise<Cluster> {
  const gateways = await Promise.all([0, 1].map(async () => new Seat(fleet, await fleet.proxy(), await fleet.proxy())));
  const workers = await Promise.all([0, 1, 2].map(async () => new Seat(fleet, await fleet.proxy())));
  await Promise.all([...gateways, ...workers].map((seat) => seat.fill()));
  return { fleet, gateways, workers, address: gateways.map((seat) => seat.door!.address).join() };
}
