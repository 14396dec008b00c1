import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { logVerbosity, type Metadata, Server, setLogVerbosity } from "@grpc/grpc-js";
import { HealthImplementation } from "grpc-health-check";
import { FleetError } from "../../core/errors.js";
import { LIMITS } from "../../core/limits.js";
import { PACKAGE } from "../../proto/load.js";
import { handlersOf, SERVICE_NAMES } from "../api/handlers/index.js";
import { type CallContext, type Namespace, openNamespace } from "../api/namespace.js";
import { dashboardRoute } from "../dashboard/mount.js";
import type { DashboardOptions } from "../dashboard/settings.js";
import { type LoopOptions, startLoops } from "../loops/start.js";
import type { Store } from "../store/store.js";
import { admission } from "./admission.js";
import type { Caller } from "./authenticator.js";
import { withCheckedRequests } from "./decoding.js";
import { type Exposure, serverCredentials, startAuthenticator } from "./exposure.js";
import { bind } from "./grpc-binding.js";
import { startHttp } from "./http.js";
import { cannotListen, joinAddress } from "./listening.js";
import { startMetrics } from "./metrics/serve.js";
import { OpenCalls } from "./open-calls.js";
import { addReflection } from "./reflection.js";

export interface GatewayOptions extends LoopOptions, Exposure, DashboardOptions {
  /** 0 takes any free port. */
  port: number;
  httpPort: number;
}

export interface Gateway {
  address: string;
  httpUrl: string;
  /** Lets short calls finish, then ends the rest with UNAVAILABLE, which sends their clients to another gateway. */
  stop(hurry: AbortSignal): Promise<void>;
}

const HEALTH_MS = 250;
const SHORT_CALL_MS = 500;
/** Open calls wait this long for Redis. Then they end, so that their clients can try another gateway. */
const OUTAGE_MS = 3000;
const NO_REDIS = new FleetError("UNAVAILABLE", "The gateway cannot reach Redis. It keeps trying.");

const SERVER_OPTIONS = {
  "grpc.max_receive_message_length": LIMITS.messageBytes,
  "grpc.max_concurrent_streams": LIMITS.callsPerConnection,
  "grpc.keepalive_time_ms": 60_000,
  "grpc.keepalive_timeout_ms": 120_000,
  "grpc.enable_channelz": 0,
  "grpc-node.flow_control_window": 4 * 1024 * 1024,
};

export async function startGateway(store: Store, options: GatewayOptions): Promise<Gateway> {
  const authenticator = await startAuthenticator(store, options);
  const namespaces = new Map<string, Promise<Namespace>>();
  const open = (name: string): Promise<Namespace> => {
    let opening = namespaces.get(name);
    if (!opening) {
      opening = store.namespace(name).then((namespace) => openNamespace(namespace));
      namespaces.set(name, opening);
      opening.catch(() => namespaces.delete(name));
    }
    return opening;
  };
  const admit = async (caller: Caller, metadata: Metadata, signal: AbortSignal): Promise<CallContext> => {
    // The token may have been revoked while the request was on its way.
    const lapse = authenticator.lapseOf(caller);
    if (lapse) throw lapse;
    if (!store.isReady) throw NO_REDIS;
    const header = (name: string) => metadata.get(name)[0]?.toString();
    const namespace = await open(caller.namespace);
    if (!namespace.store.shard.isReady) throw NO_REDIS;
    return { namespace, signal, role: caller.role, traceparent: header("traceparent") };
  };

  // grpc-js would print its own copy of errors that are reported properly here.
  if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);
  const server = new Server({ ...SERVER_OPTIONS, interceptors: [admission(authenticator, store.log)] });
  const binding = { calls: new OpenCalls(), log: store.log, admit };
  authenticator.onChange(() => binding.calls.cut((caller) => authenticator.lapseOf(caller)));
  for (const service of SERVICE_NAMES) {
    const methods = Object.entries(handlersOf(service)).map(([name, handler]) => [name, bind(handler, binding)]);
    server.addService(withCheckedRequests(service), Object.fromEntries(methods));
  }
  addReflection(server);
  const setServing = addHealth(server);

  const { host, httpPort, tls } = options;
  const address = joinAddress(host, options.port);
  const port = await promisify(server.bindAsync.bind(server))(address, serverCredentials(tls)).catch(
    cannotListen(address, "--port"),
  );
  let stopping = false;
  const routes = [await startMetrics(store, authenticator, open), dashboardRoute(binding, authenticator, options)];
  const http = await startHttp(host, httpPort, tls, () => store.isReady && !stopping, routes).catch(
    cannotListen(joinAddress(host, httpPort), "--http-port"),
  );
  const stopLoops = startLoops(store, options);
  setServing(true);
  let readyAt = performance.now();
  const health = setInterval(() => {
    setServing(store.isReady);
    if (store.isReady) readyAt = performance.now();
    else if (performance.now() - readyAt > OUTAGE_MS) binding.calls.cut(() => NO_REDIS);
  }, HEALTH_MS);

  return {
    address: joinAddress(host, port),
    httpUrl: `${tls?.cert ? "https" : "http"}://${joinAddress(host, http.port)}`,
    async stop(hurry) {
      stopping = true;
      clearInterval(health);
      setServing(false);
      stopLoops();
      authenticator.stop();
      const closed = promisify(server.tryShutdown.bind(server))();
      const settle = () => Promise.race([closed, sleep(SHORT_CALL_MS, undefined, { signal: hurry })]).catch(() => {});
      await settle();
      const shuttingDown = new FleetError("UNAVAILABLE", "The gateway is shutting down.");
      binding.calls.cut(() => shuttingDown);
      await settle();
      server.forceShutdown();
      http.server.close().closeAllConnections();
    },
  };
}

function addHealth(server: Server): (serving: boolean) => void {
  const health = new HealthImplementation();
  health.addToServer(server);
  let wasServing: boolean | undefined;
  return (serving) => {
    if (serving === wasServing) return;
    wasServing = serving;
    for (const name of ["", ...SERVICE_NAMES.map((service) => `${PACKAGE}.${service}`)]) {
      health.setStatus(name, serving ? "SERVING" : "NOT_SERVING");
    }
  };
}
