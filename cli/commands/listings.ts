// The commands that only list one kind of thing.
import { describeBundles } from "../../core/scheduling/groups.js";
import { fromAmounts } from "../../core/scheduling/resources.js";
import { GATE } from "../../core/tasks/gate.js";
import { errorLine } from "../../core/tasks/listed.js";
import { formatDuration } from "../../core/units.js";
import type { Transport } from "../../sdk/transport/transport.js";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { shortId } from "../ids.js";
import { allPages, newestTasks } from "../pages.js";
import { printTable } from "../table.js";
import { clip, stateText, timeText } from "../task-text.js";

type Columns<Item> = Record<string, (item: Item) => string | number | undefined>;

const SEQUENCES_SHOWN = 100;

function listing<Item>(
  name: string,
  what: string,
  none: string,
  read: (api: Transport) => Promise<Item[]>,
  columns: Columns<Item>,
) {
  return clientCommand(name, `list ${what}`, ["", "--json"]).action(async (flags: JsonFlags) => {
    const items = await read(openTransport(flags));
    if (flags.json) return printJson(items);
    if (items.length === 0) return console.error(none);
    const rows = items.map((item) => Object.values(columns).map((cell) => cell(item) ?? ""));
    await printTable(Object.keys(columns), rows);
  });
}

export const actors = listing(
  "actors",
  "the actors that have not died; `cancel ID` kills one",
  "No actor is alive.",
  (api) =>
    allPages(
      (pageToken) => api.call("ActorService", "ListActors", { pageToken }),
      (page) => page.actors,
    ),
  {
    ID: ({ id }) => shortId(id),
    CLASS: ({ className, durable }) => `${className}${durable ? " (durable)" : ""}`,
    NAME: ({ name }) => name,
    STATE: ({ state }) => stateText(state),
    NODE: ({ nodeId }) => nodeId,
    RESTARTS: ({ restarts = 0 }) => restarts,
    QUEUED: ({ queuedCalls = 0 }) => queuedCalls,
    CREATED: ({ createdAtMs }) => timeText(createdAtMs),
  },
);

export const groups = listing(
  "groups",
  "the placement groups",
  "There is no placement group.",
  (api) =>
    allPages(
      (pageToken) => api.call("GroupService", "ListGroups", { pageToken }),
      (page) => page.groups,
    ),
  {
    ID: ({ id }) => id,
    NAME: ({ name }) => name,
    STATE: ({ state }) => stateText(state),
    STRATEGY: ({ strategy }) => strategy?.replace("GROUP_STRATEGY_", ""),
    BUNDLES: ({ bundles = [] }) => describeBundles(bundles.map((bundle) => fromAmounts(bundle.resources))),
    NODES: ({ nodeIds }) => [...new Set(nodeIds)].join(" "),
  },
);

export const sequences = listing(
  "sequences",
  `the newest ${SEQUENCES_SHOWN} runs of sequences; \`sequence --attach ID\` prints one's results`,
  "No run of a sequence is stored.",
  async (api) => (await newestTasks(api, { function: GATE, search: "sequence" }, SEQUENCES_SHOWN)).tasks,
  {
    ID: ({ id }) => id,
    STATE: ({ state, endedAtMs }) => (endedAtMs ? stateText(state) : "running"),
    SUBMITTED: ({ submittedAtMs }) => timeText(submittedAtMs),
    TOOK: ({ submittedAtMs = 0, endedAtMs }) => (endedAtMs ? formatDuration(endedAtMs - submittedAtMs) : ""),
    ERROR: (task) => clip(errorLine(task), 80),
  },
);

export const dataflows = listing(
  "dataflows",
  "the streaming dataflows and their checkpoints; `ls --function NAME` lists any dataflow's runs",
  "No streaming dataflow has run. `taskfleet ls --function NAME` lists the runs of a batch one.",
  async (api) => (await api.call("DataflowService", "ListStreams", {})).streams ?? [],
  {
    NAME: ({ name }) => name,
    TASK: ({ taskId }) => shortId(taskId),
    READ: ({ progress }) => `${progress?.read ?? 0}${progress?.ended ? " (all)" : ""}`,
    LATE: ({ progress }) => progress?.late ?? 0,
    CHECKPOINT: ({ savedAtMs }) => timeText(savedAtMs),
  },
);

export const limits = listing(
  "limits",
  "the pauses, and the concurrency and rate limits that are in use",
  "Nothing is paused, and no limit is in use.",
  (api) =>
    allPages(
      (pageToken) => api.call("FlowService", "ListThrottles", { pageToken }),
      (page) => page.throttles,
    ),
  {
    SCOPE: ({ scope }) => scope,
    KEY: ({ limitKey }) => limitKey,
    KIND: ({ kind }) => kind?.toLowerCase(),
    "IN USE": ({ kind, used = 0, limit, unit, perMs }) =>
      kind === "PAUSE" ? "" : `${used} of ${limit}${perMs ? ` ${unit} per ${formatDuration(perMs)}` : ""}`,
    UNTIL: ({ untilMs }) => timeText(untilMs),
    "HOLDS TASKS": ({ holding }) => (holding ? "yes" : "no"),
  },
);
