// A client's lease on what ends with it (OwnerService).
import { randomTaskId } from "../core/ids.js";
import { ambient } from "./ambient.js";
import type { Client } from "./client/client.js";
import { processClient } from "./connect.js";

const RENEWALS_PER_LEASE = 10;
/** A call that is being retried keeps the process alive, so one that nobody awaits gives up after this long. */
const CALL_MS = 3000;

/** The ID under which to create something that ends with the caller. From now on its lease is kept. */
export function ownerId(): Promise<string> {
  const scope = ambient.scopes.getStore();
  if (scope) return Promise.resolve(scope.taskId);
  const client = processClient();
  client.lease ??= takeLease(client);
  return client.lease.id;
}

function takeLease(client: Client): NonNullable<Client["lease"]> {
  const { transport, leaseMs } = client;
  // Not the client's root ID: a lease that is taken after a release must not meet the chores of the one before.
  const id = randomTaskId();
  const renew = (signal?: AbortSignal) =>
    transport.call("OwnerService", "RenewLease", { ownerId: id, leaseMs }, signal);
  let timer: NodeJS.Timeout | undefined;
  let held = true;

  const renewLater = () => {
    const again = () => void renew(AbortSignal.timeout(CALL_MS)).then(renewLater, renewLater);
    if (held) timer = setTimeout(again, leaseMs / RENEWALS_PER_LEASE).unref();
  };
  const forget = () => {
    held = false;
    client.lease = undefined;
    clearTimeout(timer);
    process.off("beforeExit", atEnd);
  };
  const release = async () => {
    forget();
    // If this fails, the lease runs out.
    await transport.call("OwnerService", "ReleaseLease", { ownerId: id }, AbortSignal.timeout(CALL_MS)).catch(() => {});
  };
  const atEnd = () => void release();
  const start = async () => {
    await renew().catch((error: unknown) => {
      forget();
      throw error;
    });
    if (held) process.on("beforeExit", atEnd);
    renewLater();
    return id;
  };
  return { id: start(), release };
}
