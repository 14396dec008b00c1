import { FleetError, quote } from "../../core/errors.js";
import { checkNamespace, DEFAULT_NAMESPACE } from "../../core/names.js";
import { checkOwnerLease, OWNER_LEASE_MS } from "../../core/owners.js";
import { type Duration, parseDuration } from "../../core/units.js";

export interface ConnectOptions {
  /** `HOST:PORT`, or several with commas between. Default: TASKFLEET_ADDRESS, else 127.0.0.1:7070. */
  address?: string;
  /** Default: TASKFLEET_TOKEN. */
  token?: string;
  /** Default: TASKFLEET_NAMESPACE, else "default". */
  namespace?: string;
  /** How long to keep trying after a gateway that had answered is lost. Default: TASKFLEET_RECONNECT_TIMEOUT, else 5 minutes. */
  reconnectTimeout?: Duration;
  /** How long this process may be silent before its groups and actors end. Default: TASKFLEET_OWNER_LEASE, else 1 minute. */
  ownerLease?: Duration;
}

export interface ResolvedConnection {
  addresses: string[];
  token: string | undefined;
  namespace: string;
  reconnectMs: number;
  ownerLeaseMs: number;
}

export const DEFAULT_PORT = 7070;

export function resolveConnection(options: ConnectOptions): ResolvedConnection {
  const { env } = process;
  const addresses = (options.address || env.TASKFLEET_ADDRESS || `127.0.0.1:${DEFAULT_PORT}`).split(",");
  return {
    addresses: addresses.map((address) => checkAddress(address.trim())),
    token: (options.token || env.TASKFLEET_TOKEN)?.trim() || undefined,
    namespace: checkNamespace(options.namespace || env.TASKFLEET_NAMESPACE || DEFAULT_NAMESPACE),
    ownerLeaseMs: checkOwnerLease(
      parseDuration(options.ownerLease ?? (env.TASKFLEET_OWNER_LEASE || OWNER_LEASE_MS), "ownerLease"),
    ),
    reconnectMs: parseDuration(
      options.reconnectTimeout ?? (env.TASKFLEET_RECONNECT_TIMEOUT || "5m"),
      "reconnectTimeout",
    ),
  };
}

function checkAddress(address: string): string {
  if (/^([\w.-]+|\[[\da-f:.]+\]):\d{1,5}$/i.test(address)) return address;
  throw new FleetError("BAD_CONFIGURATION", `A gateway's address is HOST:PORT, not ${quote(address)}.`);
}
