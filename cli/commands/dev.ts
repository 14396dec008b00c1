import { existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { DEFAULT_NAMESPACE } from "../../core/names.js";
import { openTransport } from "../client-flags.js";
import { type BuildFlags, buildFlags, buildOptions } from "../deployment/flags.js";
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
  BuildFlags &
  GatewayFlags &
  WorkerFlags & { data: string; redis?: string; blobs?: string; redisMemory?: number };

const own = [
  flag("--data <folder>", "where Redis and the blob store keep their data").default(".taskfleet"),
  sizeFlag("--redis-memory <size>", "the embedded Redis's ceiling (default: a quarter of the machine's memory)"),
];

export const dev = addFlags(
  new Command("dev"),
  own,
  storeFlags({ embedded: true }),
  gatewayFlags(),
  workerFlags(),
  buildFlags(),
)
  .description("run Redis, a gateway and a worker on this machine, and deploy ENTRY, again on each save")
  .argument("[entry]", "the module that defines your tasks")
  .action(async (entry: string | undefined, given: DevFlags) => {
    const isNew = !existsSync(given.data);
    // The three slow parts of starting need nothing from each other.
    const [redis, redeployer, servers] = await Promise.all([
      given.redis ? undefined : startEmbeddedRedis(given),
      entry ? buildFirst(entry, given) : undefined,
      import("../servers.js"),
    ]);
    const flags = { ...given, redis: given.redis ?? redis?.url ?? "", blobs: given.blobs ?? join(given.data, "blobs") };
    const store = await servers.openStore("dev", flags);
    // It holds arguments, results and variables, and usually lies in a repository.
    if (isNew && existsSync(given.data)) writeFileSync(join(given.data, ".gitignore"), "*\n");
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

    await redeployer?.start(openTransport({ address: gateway.address, namespace: flags.namespace, tls: false }));
    const query = flags.namespace === DEFAULT_NAMESPACE ? "" : `?namespace=${flags.namespace}`;
    console.log(`dashboard: ${gateway.httpUrl}/${query}`);
    console.log(`ready: gateway on ${gateway.address}, HTTP on ${gateway.httpUrl}`);
  });

async function buildFirst(entry: string, flags: DevFlags) {
  const { prepareRedeployer } = await import("../deployment/redeploy.js");
  return prepareRedeployer(entry, buildOptions(flags, true));
}

async function startEmbeddedRedis({ data, redisMemory }: DevFlags) {
  const { startRedis } = await import("../../services/host/embedded-redis/start.js");
  return startRedis({ dataDir: data, maxMemoryBytes: redisMemory, say: (line) => console.error(line) });
}
