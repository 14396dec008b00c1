import { buildBlueprint } from "./builder.js";
import { Dispatcher } from "./dispatcher.js";
import type { Host } from "./host.js";
import type { Definition } from "./options.js";

/** Submits every instance at once and waits. Each attempt makes the same calls, so a retry finds the first one's tasks. */
export async function runBatch(definition: Definition, args: unknown[], host: Host): Promise<unknown> {
  const setup = await host.setUp();
  const dispatcher = new Dispatcher(buildBlueprint(definition, args, setup.parallelism), setup, host.id, host);
  const started = dispatcher.startAll(dispatcher.members, { epoch: 1, now: 0 }, () => null);
  const receipts = await dispatcher.receipts(started).catch(async (error: unknown) => {
    await host.cancel(started.map(({ receipt }) => receipt));
    throw error;
  });
  // The parcels still hold their chunks, for a retry. All go together when the run ends.
  await host.free(receipts.flatMap(({ chunks, collected }) => [...chunks.flat(), ...collected]));
  return dispatcher.result(receipts);
}
