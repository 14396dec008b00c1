// What a test fleet's Redis is. TEST_REDIS chooses: valkey, sentinel, cluster, or valkey with one of the others.
import { type EmbeddedRedis, startRedis } from "../../services/host/embedded-redis/start.js";
import { condaProgram } from "./programs.js";
import { startCluster, startSentinel, type Topology, type TopologyOptions } from "./redis-topologies.js";

const CHOSEN = process.env.TEST_REDIS?.split(",") ?? [];

/** A topology stands in for the embedded Redis: `pid` and `exited` are those of the default namespace's primary. */
export type Backend = EmbeddedRedis & { topology?: Topology };

export type StartTopology = (options: TopologyOptions) => Promise<Topology>;

const TOPOLOGIES = { sentinel: startSentinel, cluster: startCluster };

/** Whether fleets reach Redis by a Unix socket, as a server in a network namespace of its own must. */
export const ON_SOCKET = !CHOSEN.some((word) => word in TOPOLOGIES);

for (const word of CHOSEN) {
  if (word !== "valkey" && !(word in TOPOLOGIES))
    throw new Error(`TEST_REDIS takes valkey, sentinel or cluster, not "${word}".`);
}

/** Given the backend that there was before, it starts what has ended of that one. */
export async function startBackend(
  options: TopologyOptions,
  before?: Backend,
  start: StartTopology | undefined = TOPOLOGIES[CHOSEN.find((word) => word in TOPOLOGIES)!],
): Promise<Backend> {
  const program = CHOSEN.includes("valkey") ? valkey() : undefined;
  if (!start) return startRedis({ dataDir: options.folder, maxMemoryBytes: options.maxMemoryBytes, program });
  await before?.topology?.mend();
  const topology = before?.topology ?? (await start({ ...options, program }));
  const { pid, exited } = (await topology.primaryOf("default")).process;
  return { url: topology.url, pid, exited, stop: () => topology.stop(), topology };
}

function valkey() {
  const command = condaProgram("valkey-server", "valkey-server");
  if (!command) throw new Error("Valkey is not installed. Run: .ci/tools valkey-server");
  return { command };
}
