import { Command } from "commander";
import { describeResources } from "../../core/scheduling/resources.js";
import { addFlags, flag, wholeNumber } from "../flags.js";
import { type StoreFlags, storeFlags, totalResources, type WorkerFlags, workerFlags } from "../server-flags.js";

const probeFlags = [
  flag("--http-port <port>", "serve /healthz and /readyz on this port", wholeNumber(0, 65_535)),
  flag("--host <host>", "the address for --http-port").default("127.0.0.1"),
];

export const worker = addFlags(new Command("worker"), storeFlags({ embedded: false }), workerFlags(), probeFlags)
  .description("run tasks; add workers to scale")
  .action(async (flags: StoreFlags & WorkerFlags & { host: string; httpPort?: number }) => {
    const resources = describeResources(totalResources(flags));
    const { openProbes, openStore, openWorker, stopOnSignal } = await import("../servers.js");
    const store = await openStore("worker", flags);
    let working = false;
    const { host, httpPort } = flags;
    const probes = httpPort !== undefined && (await openProbes(host, httpPort, () => working && store.isReady));
    const node = await openWorker(store, flags);
    working = true;
    stopOnSignal(flags.grace, async (hurry) => {
      working = false;
      await node.stop(hurry);
      store.close();
    });
    const http = probes ? `, HTTP on ${probes}` : "";
    console.log(`ready: node ${node.nodeId} in namespace ${flags.namespace} with ${resources}${http}`);
  });
