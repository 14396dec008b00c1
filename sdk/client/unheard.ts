import type { FleetError } from "../../core/errors.js";
import type { Client } from "./client.js";

/** How long a caller has to ask about a refused task before it is told anyway. */
const GRACE_MS = 1000;

const clients = new Set<WeakRef<Client>>();

/** Makes sure that a submission that failed, or that an exit cut short, is never silent. */
export function reportUnheardFailures(client: Client): void {
  if (clients.size === 0) process.on("exit", reportAtExit);
  clients.add(new WeakRef(client));
  let timer: NodeJS.Timeout | undefined;
  client.onRefusal = () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      print(client);
    }, GRACE_MS).unref();
  };
}

const printed = new WeakSet<FleetError>();

function print({ unheard }: Client): void {
  const messages = new Set([...unheard].filter((error) => !printed.has(error)).map((error) => error.message));
  for (const error of unheard) printed.add(error);
  for (const message of [...messages].slice(0, 5)) console.error(`taskfleet: a task was not submitted. ${message}`);
}

function reportAtExit(): void {
  for (const reference of clients) {
    const client = reference.deref();
    if (!client || client.unheard.size + client.unacknowledged === 0) continue;
    print(client);
    if (client.unacknowledged > 0) {
      console.error(
        `taskfleet: exiting with ${client.unacknowledged} submissions not yet stored. Await flush() first.`,
      );
    }
    process.exitCode ||= 1;
  }
}
