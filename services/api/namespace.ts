import type { TaskId } from "../../core/ids.js";
import type { Role } from "../../core/roles.js";
import type { SealedEnv } from "../../core/tasks/runtime-env.js";
import type { NamespaceStore } from "../store/namespace-store.js";
import type { Fence } from "../store/scripts.js";
import { ActorDirectory } from "./actors.js";
import { Catalog } from "./catalog.js";
import { DeliveredResults } from "./objects/delivered.js";
import { ResultHub } from "./objects/result-hub.js";
import { type NodeHooks, SubmissionWriter } from "./submission/writer.js";

/** What a gateway or a supervisor needs in order to serve one namespace. */
export interface Namespace {
  store: NamespaceStore;
  catalog: Catalog;
  actors: ActorDirectory;
  results: ResultHub;
  delivered: DeliveredResults;
  writer: SubmissionWriter;
}

/** A running task, as the caller of the API. */
export interface CallingTask {
  /** The parent of what it submits. */
  id: TaskId;
  fence: Fence;
  /** Its children run on its own deployment. */
  version: string;
  runtimeEnv?: SealedEnv;
  depth: number;
  /** Its children have it too, unless they or their function say otherwise. */
  priority: number | undefined;
}

/** One request, whether it came over gRPC or from an executor. */
export interface CallContext {
  namespace: Namespace;
  /** Aborts when the caller has gone. */
  signal: AbortSignal;
  traceparent?: string;
  /** Of a caller from outside the fleet. */
  role?: Role;
  task?: CallingTask;
}

export async function openNamespace(store: NamespaceStore, node?: NodeHooks): Promise<Namespace> {
  const results = await ResultHub.open(store);
  const catalog = new Catalog(store);
  return {
    store,
    results,
    catalog,
    actors: new ActorDirectory(store, catalog),
    delivered: new DeliveredResults(store),
    writer: new SubmissionWriter(store, results.subscriber, node),
  };
}
