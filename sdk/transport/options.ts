import { readFileSync } from "node:fs";
import { FleetError, quote } from "../../core/errors.js";
import { checkNamespace } from "../../core/names.js";
import { checkOwnerLease, OWNER_LEASE_MS } from "../../core/owners.js";
import { readTlsFiles, type TlsFiles } from "../../core/tls-files.js";
import { checkSecret } from "../../core/tokens.js";
import { type Duration, isOn, parseDuration } from "../../core/units.js";

export interface ConnectOptions {
  /** `HOST:PORT`, or several with commas between. Default: TASKFLEET_ADDRESS, else 127.0.0.1:7070. */
  address?: string;
  /** Default: TASKFLEET_TOKEN. With "", none is sent. */
  token?: string;
  /** Default: TASKFLEET_NAMESPACE, else the token's, else "default". */
  namespace?: string;
  /** Use TLS, trusting Node's authorities. Any other `tls` option implies it. Default: TASKFLEET_TLS. */
  tls?: boolean;
  /** A PEM file with the authority to trust instead. Default: TASKFLEET_TLS_CA. */
  tlsCa?: string;
  /** PEM files for mutual TLS. Default: TASKFLEET_TLS_CLIENT_CERT and TASKFLEET_TLS_CLIENT_KEY. */
  tlsClientCert?: string;
  tlsClientKey?: string;
  /** The name in the gateway's certificate, if it is not the one in `address`. Default: TASKFLEET_TLS_SERVER_NAME. */
  tlsServerName?: string;
  /** How long to keep trying after a gateway that had answered is lost. Default: TASKFLEET_RECONNECT_TIMEOUT, else 5 minutes. */
  reconnectTimeout?: Duration;
  /** How long this process may be silent before its groups and actors end. Default: TASKFLEET_OWNER_LEASE, else 1 minute. */
  ownerLease?: Duration;
}

export const CONNECT_OPTIONS: readonly (keyof ConnectOptions)[] = [
  "address",
  "token",
  "namespace",
  "tls",
  "tlsCa",
  "tlsClientCert",
  "tlsClientKey",
  "tlsServerName",
  "reconnectTimeout",
  "ownerLease",
];

export interface ResolvedConnection {
  addresses: string[];
  token: string | undefined;
  namespace: string | undefined;
  tls: (TlsFiles<Buffer> & { serverName: string | undefined }) | undefined;
  reconnectMs: number;
  ownerLeaseMs: number;
}

export const DEFAULT_PORT = 7070;

export function resolveConnection(options: ConnectOptions): ResolvedConnection {
  const { env } = process;
  const addresses = (options.address || env.TASKFLEET_ADDRESS || `127.0.0.1:${DEFAULT_PORT}`).split(",");
  const token = (options.token ?? env.TASKFLEET_TOKEN)?.trim();
  const namespace = options.namespace || env.TASKFLEET_NAMESPACE;
  return {
    addresses: addresses.map((address) => checkAddress(address.trim())),
    token: token ? checkSecret(token) : undefined,
    namespace: namespace ? checkNamespace(namespace) : undefined,
    tls: options.tls === false ? undefined : resolveTls(options),
    ownerLeaseMs: checkOwnerLease(
      parseDuration(options.ownerLease ?? (env.TASKFLEET_OWNER_LEASE || OWNER_LEASE_MS), "ownerLease"),
    ),
    reconnectMs: parseDuration(
      options.reconnectTimeout ?? (env.TASKFLEET_RECONNECT_TIMEOUT || "5m"),
      "reconnectTimeout",
    ),
  };
}

function resolveTls(options: ConnectOptions): ResolvedConnection["tls"] {
  const { env } = process;
  const paths = {
    ca: options.tlsCa || env.TASKFLEET_TLS_CA,
    cert: options.tlsClientCert || env.TASKFLEET_TLS_CLIENT_CERT,
    key: options.tlsClientKey || env.TASKFLEET_TLS_CLIENT_KEY,
  };
  const serverName = options.tlsServerName || env.TASKFLEET_TLS_SERVER_NAME || undefined;
  if (!(options.tls || isOn(env.TASKFLEET_TLS) || serverName || Object.values(paths).some(Boolean))) return undefined;
  const names = { ca: "the TLS authority", cert: "the client certificate", key: "the client key" };
  return { ...readTlsFiles(paths, names, readFileSync), serverName };
}

function checkAddress(address: string): string {
  if (/^([\w.-]+|\[[\da-f:.]+\]):\d{1,5}$/i.test(address)) return address;
  throw new FleetError("BAD_CONFIGURATION", `A gateway's address is HOST:PORT, not ${quote(address)}.`);
}
