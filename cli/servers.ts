// Starts servers from their flags.

import { DefaultPolicy } from "../core/scheduling/local-policy.js";
import { type Gateway, startGateway } from "../services/gateway/gateway.js";
import { createLog } from "../services/host/log.js";
import { startTracing } from "../services/host/tracing.js";
import { Store } from "../services/store/store.js";
import { executorEnvironment } from "../workers/supervisor/environment.js";
import { startWorker, type Worker } from "../workers/supervisor/worker.js";
import { type GatewayFlags, type StoreFlags, totalResources, type WorkerFlags } from "./server-flags.js";

export { stopOnSignal } from "../services/host/shutdown.js";

export async function openStore(
  role: string,
  { redis, blobs, allowVolatileRedis, logLevel }: StoreFlags,
): Promise<Store> {
  const log = createLog(role, logLevel);
  await startTracing(role, log);
  return Store.open({ redisUrl: redis, blobs, allowVolatileRedis, log });
}

export function openGateway(store: Store, { host, port, httpPort, retention }: GatewayFlags): Promise<Gateway> {
  return startGateway(store, { host, port, httpPort: httpPort ?? (port && port + 1), retentionMs: retention });
}

export function openWorker(store: Store, flags: StoreFlags & WorkerFlags): Promise<Worker> {
  const options = {
    namespace: flags.namespace,
    total: totalResources(flags),
    env: executorEnvironment(process.env, { redisUrl: flags.redis, blobs: flags.blobs }, flags.passEnv ?? []),
    cacheDir: flags.cacheDir,
    cacheBytes: flags.cacheSize,
    executorBytes: flags.executorMemory,
    executorIdleMs: flags.executorIdle,
    actorIdleMs: flags.actorIdle,
    killAfterMs: flags.killAfter,
    createPolicy: () => new DefaultPolicy(),
  };
  return startWorker(store, options, () => process.kill(process.pid, "SIGTERM"));
}
