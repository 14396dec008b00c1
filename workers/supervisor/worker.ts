import { openNamespace } from "../../services/api/namespace.js";
import type { Store } from "../../services/store/store.js";
import { openCaches } from "./caches.js";
import { Node } from "./node.js";
import type { WorkerOptions } from "./options.js";
import { removeFolder } from "./scratch.js";

export interface Worker {
  /** Changes if the worker loses its lease. */
  readonly nodeId: string;
  /** Lets running tasks finish until `hurry` aborts, and leaves the fleet. */
  stop(hurry: AbortSignal): Promise<void>;
}

/** Joins the fleet, and joins it again whenever the lease is lost. `onDrain` is called if it is asked to leave. */
export async function startWorker(store: Store, options: WorkerOptions, onDrain: () => void): Promise<Worker> {
  let node: Node;
  let stopping = false;
  const namespace = await openNamespace(await store.namespace(options.namespace), {
    report: () => (node.isStopped ? undefined : node.report()),
    submitted: (tasks, puts) => node.submitted(tasks, puts),
  });
  const caches = openCaches(options);
  process.on("exit", () => removeFolder(caches.scratch));
  await caches.environments.follow(namespace.store);

  const join = () => {
    node = new Node(namespace, caches, { dead: rejoin, drain: onDrain });
    return node.join();
  };
  function rejoin(): void {
    if (stopping) return;
    store.log.warn({ node: node.id }, "this node lost its lease; joining again as a new one");
    join().catch((error: unknown) => {
      store.log.error({ err: error }, "could not join again");
      onDrain();
    });
  }
  await join();

  return {
    get nodeId() {
      return node.id;
    },
    stop(hurry) {
      stopping = true;
      return node.drain(hurry);
    },
  };
}
