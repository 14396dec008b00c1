import { checkOptionNames } from "../core/checks.js";
import { FleetError } from "../core/errors.js";
import { randomTaskId } from "../core/ids.js";
import { ambient } from "./ambient.js";
import { Client } from "./client/client.js";
import { reportUnheardFailures } from "./client/unheard.js";
import { GrpcTransport } from "./transport/grpc-transport.js";
import { CONNECT_OPTIONS, type ConnectOptions, resolveConnection } from "./transport/options.js";

export type { ConnectOptions };

export interface Connection extends AsyncDisposable {
  /** Waits until all that was submitted is stored, and disconnects. Waits that are still open are rejected. */
  close(): Promise<void>;
}

/** Says where this process's calls go from now on. Without it, they go where the TASKFLEET_* variables say. */
export function connect(options: ConnectOptions = {}): Connection {
  if (ambient.inExecutor) {
    throw new FleetError("INVALID_ARGUMENT", "A deployed module cannot call connect(): its calls go to its own fleet.");
  }
  checkOptionNames(options, CONNECT_OPTIONS, "connect()");
  const resolved = resolveConnection(options);
  const client = new Client(new GrpcTransport(resolved), { parent: randomTaskId(), leaseMs: resolved.ownerLeaseMs });
  reportUnheardFailures(client);
  ambient.client = client;
  const close = async () => {
    if (ambient.client === client) ambient.client = undefined;
    await client.flush().finally(async () => {
      await client.lease?.release();
      client.close();
    });
  };
  return { close, [Symbol.asyncDispose]: close };
}

/** The running task's client, or else the process's. */
export function currentClient(): Client {
  return ambient.scopes.getStore()?.client ?? processClient();
}

export function processClient(): Client {
  if (ambient.inExecutor) {
    throw new FleetError(
      "INVALID_ARGUMENT",
      "A deployed module cannot call the fleet while it is being imported. Move the calls to a script that imports it.",
    );
  }
  if (!ambient.client) connect();
  return ambient.client as Client;
}
