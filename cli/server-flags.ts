// The flags of the commands that run servers, and what they mean. The servers themselves load only when one starts.

import { availableParallelism, tmpdir } from "node:os";
import type { Option } from "commander";
import { ACTOR_SLOTS, DEFAULT_ACTOR_SLOTS } from "../core/actors/slots.js";
import { FleetError, quote } from "../core/errors.js";
import { checkName, DEFAULT_NAMESPACE } from "../core/names.js";
import { type Resources, toUnits } from "../core/scheduling/resources.js";
import { parseSize } from "../core/units.js";
import { DEFAULT_PORT } from "../sdk/transport/options.js";
import type { LogLevel } from "../services/host/log.js";
import { machineMemory } from "../services/host/machine-memory.js";
import { durationFlag, flag, list, sizeFlag, toggle, wholeNumber } from "./flags.js";

export interface StoreFlags {
  redis: string;
  blobs: string;
  allowVolatileRedis?: boolean;
  waitReplicas?: number;
  logLevel: LogLevel;
  grace: number;
}

export interface GatewayFlags {
  host: string;
  port: number;
  httpPort?: number;
  httpName?: string[];
  traceUrl?: string;
  retention: number;
  requireTokens?: boolean;
  tlsCert?: string;
  tlsKey?: string;
  tlsClientCa?: string;
}

export interface WorkerFlags {
  namespace: string;
  workerName?: string;
  cpus: number;
  resource?: string[];
  passEnv?: string[];
  scheduler?: string;
  cacheDir: string;
  cacheSize: number;
  executorMemory: number;
  executorIdle: number;
  actorIdle: number;
  killAfter: number;
}

/** `dev` brings its own Redis and blob store unless it is given them, and is in more of a hurry to stop. */
export function storeFlags({ embedded }: { embedded: boolean }): Option[] {
  return [
    flag(
      "--redis <url>",
      "redis://, rediss://, unix://, redis+sentinel:// or redis+cluster:// URL",
    ).makeOptionMandatory(!embedded),
    flag("--blobs <location>", "a folder that all gateways and workers share, or s3://BUCKET").makeOptionMandatory(
      !embedded,
    ),
    toggle("--allow-volatile-redis", "accept a Redis that can lose acknowledged writes in a crash"),
    waitReplicasFlag(),
    flag("--log-level <level>", "what to log on standard error")
      .choices(["debug", "info", "warn", "error", "silent"])
      .default(embedded ? "warn" : "info"),
    durationFlag("--grace <duration>", "after SIGTERM, how long until it has exited", embedded ? "3s" : "25s"),
  ];
}

export function waitReplicasFlag(): Option {
  const description = "acknowledge only what this many replicas have (default: 1 for Sentinel and Cluster, else 0)";
  return flag("--wait-replicas <count>", description, wholeNumber(0, 100));
}

export function gatewayFlags(): Option[] {
  return [
    flag("--host <host>", "the address to listen on; beyond loopback it needs tokens").default("127.0.0.1"),
    flag("--port <port>", "the gRPC port; 0 takes a free one", wholeNumber(0, 65_535)).default(DEFAULT_PORT),
    flag("--http-port <port>", "the HTTP port (default: the next after --port)", wholeNumber(0, 65_535)),
    flag("--http-name <name>", "a host name that the dashboard is opened by; may be repeated", hostNames),
    flag("--trace-url <url>", "where the dashboard links a trace to, with {traceId} in it", traceUrl),
    durationFlag("--retention <duration>", "how long results stay", "24h"),
  ];
}

function hostNames(text: string, previous: string[]): string[] {
  const names = list(text.toLowerCase(), previous);
  if (names.every((name) => /^[\w.-]+$/.test(name))) return names;
  throw new Error("It must be a name such as fleet.example.com, with no scheme or port.");
}

function traceUrl(text: string): string {
  if (/^https?:\/\/.*\{traceId\}/i.test(text)) return text;
  throw new Error("It must be an http or https URL that contains {traceId}.");
}

export function gatewaySecurityFlags(): Option[] {
  return [
    toggle("--require-tokens", "ask for a token even on loopback while there are none, as behind a proxy"),
    flag("--tls-cert <file>", "serve both ports with TLS, with this certificate chain"),
    flag("--tls-key <file>", "its private key"),
    flag("--tls-client-ca <file>", "accept only clients with a certificate that this authority signed"),
  ];
}

export function workerFlags(): Option[] {
  return [
    flag("--namespace <name>", "the namespace to work for").default(DEFAULT_NAMESPACE),
    flag("--worker-name <name>", "a name for listings; an autoscaler knows its workers by it", (text) =>
      checkName(text, "It"),
    ),
    flag("--cpus <count>", "CPUs to offer", wholeNumber(1, 4096)).default(availableParallelism(), "all"),
    flag("--resource <name=amount>", "another resource to offer, such as gpu=1 or memory=8GB; may be repeated", list),
    flag("--pass-env <name>", "a variable for tasks that would be held back as the fleet's own; may be repeated", list),
    flag("--scheduler <file>", "a module whose default export replaces the local scheduling policy"),
    flag("--cache-dir <folder>", "where to keep code and large objects").default(tmpdir(), "the temporary folder"),
    sizeFlag("--cache-size <size>", "the most to keep of large objects that are not in use", "4GB"),
    sizeFlag("--executor-memory <size>", "replace an executor that has grown past this", "1GB"),
    durationFlag("--executor-idle <duration>", "stop an executor that has been idle this long", "60s"),
    durationFlag("--actor-idle <duration>", "unload a durable actor that has had no call for this long", "30s"),
    durationFlag("--kill-after <duration>", "how long a cancelled or timed-out task has to stop", "3s"),
  ];
}

export function totalResources({ cpus, resource = [] }: Pick<WorkerFlags, "cpus" | "resource">): Resources {
  const amounts = resource.map((pair) => {
    const [name = "", amount = "", ...rest] = pair.split("=");
    if (amount === "" || rest.length > 0) {
      throw new FleetError("BAD_CONFIGURATION", `--resource takes NAME=AMOUNT, not ${quote(pair)}.`);
    }
    return [name, name === "memory" ? parseSize(amount, "memory") : Number(amount)] as const;
  });
  const memory = machineMemory();
  return toUnits({ cpu: cpus, memory, [ACTOR_SLOTS]: DEFAULT_ACTOR_SLOTS, ...Object.fromEntries(amounts) });
}
