// Starts servers from their flags.

import { readFileSync } from "node:fs";
import { DefaultPolicy } from "../core/scheduling/local-policy.js";
import { readTlsFiles } from "../core/tls-files.js";
import { type Gateway, startGateway } from "../services/gateway/gateway.js";
import { startHttp } from "../services/gateway/http.js";
import { cannotListen, joinAddress } from "../services/gateway/listening.js";
import { createLog } from "../services/host/log.js";
import { startTracing } from "../services/host/tracing.js";
import { secretsIn } from "../services/store/redis-url.js";
import { Store } from "../services/store/store.js";
import { executorEnvironment } from "../workers/supervisor/environments/variables.js";
import { startWorker, type Worker } from "../workers/supervisor/worker.js";
import { type GatewayFlags, type StoreFlags, totalResources, type WorkerFlags } from "./server-flags.js";

export { stopOnSignal } from "../services/host/shutdown.js";

export async function openStore(
  role: string,
  { redis, blobs, allowVolatileRedis, waitReplicas, logLevel }: StoreFlags,
): Promise<Store> {
  // Every user of a machine can list its processes' arguments. This overwrites ours.
  if (secretsIn(redis).length > 0) process.title = `taskfleet ${role}`;
  const log = createLog(role, logLevel);
  await startTracing(role, log);
  return Store.open({ redisUrl: redis, blobs, allowVolatileRedis, waitReplicas, log });
}

export function openGateway(store: Store, flags: GatewayFlags): Promise<Gateway> {
  const { host, port, httpPort, retention, requireTokens } = flags;
  const files = { cert: flags.tlsCert, key: flags.tlsKey, ca: flags.tlsClientCa };
  const tls = readTlsFiles(files, { cert: "--tls-cert", key: "--tls-key", ca: "--tls-client-ca" }, readFileSync);
  return startGateway(store, {
    host,
    port,
    httpPort: httpPort ?? (port && port + 1),
    retentionMs: retention,
    requireTokens,
    tls,
    httpNames: [host.toLowerCase(), ...(flags.httpName ?? [])],
    traceUrl: flags.traceUrl,
  });
}

/** Serves a worker's `/healthz` and `/readyz`, and returns their URL. */
export async function openProbes(host: string, port: number, isReady: () => boolean): Promise<string> {
  const http = await startHttp(host, port, undefined, isReady).catch(
    cannotListen(joinAddress(host, port), "--http-port"),
  );
  return `http://${joinAddress(host, http.port)}`;
}

export async function openWorker(store: Store, flags: StoreFlags & WorkerFlags): Promise<Worker> {
  const options = {
    namespace: flags.namespace,
    name: flags.workerName,
    total: totalResources(flags),
    env: executorEnvironment(process.env, { redisUrl: flags.redis, blobs: flags.blobs }, flags.passEnv ?? []),
    installEnv: executorEnvironment(process.env, { redisUrl: flags.redis, blobs: flags.blobs }, []),
    cacheDir: flags.cacheDir,
    cacheBytes: flags.cacheSize,
    executorBytes: flags.executorMemory,
    executorIdleMs: flags.executorIdle,
    actorIdleMs: flags.actorIdle,
    killAfterMs: flags.killAfter,
    createPolicy: flags.scheduler
      ? await (await import("./user-policy.js")).loadPolicy(flags.scheduler, store.log)
      : () => new DefaultPolicy(),
  };
  return startWorker(store, options, () => process.kill(process.pid, "SIGTERM"));
}
