import { join, resolve } from "node:path";
import { Command } from "commander";
import { openTransport } from "../client-flags.js";
import { addFlags, flag, sizeFlag } from "../flags.js";
import {
  type GatewayFlags,
  gatewayFlags,
  type StoreFlags,
  storeFlags,
  type WorkerFlags,
  workerFlags,
} from "../server-flags.js";

type DevFlags = Omit<StoreFlags, "redis" | "blobs"> &
  GatewayFlags &
  WorkerFlags & { data: string; redis?: string; blobs?: string; redisMemory?: number };

const own = [
  flag("--data <folder>", "where Redis and the blob store keep their data").default(".taskfleet"),
  sizeFlag("--redis-memory <size>", "the embedded Redis's ceiling (default: a quarter of the machine's memory)"),
];

export const dev = addFlags(new Command("dev"), own, storeFlags({ embedded: true }), gatewayFlags(), workerFlags())
  .description("run Redis, a gateway and a worker on this machine, and deploy ENTRY")
  .argument("[entry]", "the module that defines your tasks")
  .action(async (entry: string | undefined, given: DevFlags) => {
    // The three slow parts of starting need nothing from each other.
    const [redis, built, servers] = await Promise.all([
      given.redis ? undefined : startEmbeddedRedis(given),
      entry ? import("../deployment/build.js").then(({ build }) => build(entry, { local: true })) : undefined,
      import("../servers.js"),
    ]);
    const flags = { ...given, redis: given.redis ?? redis?.url ?? "", blobs: given.blobs ?? join(given.data, "blobs") };
    const store = await servers.openStore("dev", flags);
    const gateway = await servers.openGateway(store, flags);
    const worker = await servers.openWorker(store, flags);

    let stopping = false;
    servers.stopOnSignal(flags.grace, async (hurry) => {
      stopping = true;
      await worker.stop(hurry);
      await gateway.stop(AbortSignal.abort());
      store.close();
      await redis?.stop();
    });
    void redis?.exited.then(() => {
      if (stopping) return;
      console.error(`taskfleet: Redis has stopped. Its log is in ${resolve(flags.data, "redis")}. No data is lost.`);
      process.exit(1);
    });

    if (built) {
      const { publish } = await import("../deployment/publish.js");
      console.log(
        await publish(openTransport({ address: gateway.address, namespace: flags.namespace, tls: false }), built),
      );
    }
    console.log(`ready: gateway on ${gateway.address}, HTTP on ${gateway.httpUrl}`);
  });

async function startEmbeddedRedis({ data, redisMemory }: DevFlags) {
  const { startRedis } = await import("../../services/host/embedded-redis/start.js");
  return startRedis({ dataDir: data, maxMemoryBytes: redisMemory, say: (line) => console.error(line) });
}
