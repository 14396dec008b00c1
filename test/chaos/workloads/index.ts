// The module that a chaos run deploys. A workload is one file, with its tasks and the function that submits them.
import type { Workload } from "../round.js";
import { durableActor, plainActor } from "./actors.js";
import { atMostOnce } from "./at-most-once.js";
import { cancellation } from "./cancellation.js";
import { family } from "./family.js";
import { graph } from "./graph.js";
import { grouped } from "./groups.js";
import { limits } from "./limits.js";
import { lineage } from "./lineage.js";
import { retries } from "./retries.js";
import { reuse } from "./reuse.js";

export const WORKLOADS: Record<string, Workload> = {
  graph,
  family,
  retries,
  atMostOnce,
  cancellation,
  reuse,
  lineage,
  durableActor,
  plainActor,
  grouped,
  limits,
};
