import { Command } from "commander";
import { describeResources } from "../../core/scheduling/resources.js";
import { addFlags } from "../flags.js";
import { type StoreFlags, storeFlags, totalResources, type WorkerFlags, workerFlags } from "../server-flags.js";

export const worker = addFlags(new Command("worker"), storeFlags({ embedded: false }), workerFlags())
  .description("run tasks; add workers to scale")
  .action(async (flags: StoreFlags & WorkerFlags) => {
    const resources = describeResources(totalResources(flags));
    const { openStore, openWorker, stopOnSignal } = await import("../servers.js");
    const store = await openStore("worker", flags);
    const node = await openWorker(store, flags);
    stopOnSignal(flags.grace, async (hurry) => {
      await node.stop(hurry);
      store.close();
    });
    console.log(`ready: node ${node.nodeId} in namespace ${flags.namespace} with ${resources}`);
  });
