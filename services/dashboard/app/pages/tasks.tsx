import ms from "ms";
import { useMemo } from "preact/hooks";
import type { TaskFilter } from "../../../../proto/gen/index.js";
import { now } from "../api.js";
import { Action } from "../components/action.js";
import { Card } from "../components/card.js";
import { Choice } from "../components/choice.js";
import { Empty } from "../components/empty.js";
import { shortId } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Page } from "../components/page.js";
import { Pager } from "../components/pager.js";
import { TaskTable } from "../components/task-table.js";
import { formatCount, plural } from "../format.js";
import { useRpc } from "../live.js";
import { cancelMatching, retry } from "../operations.js";
import { changeParams, href, type Params } from "../route.js";
import { isUnfinished, maskOf, STATE_WORDS, wordOf } from "../states.js";
import { useTasks } from "../task/listing.js";

const PERIODS = ["5m", "1h", "24h"] as const;

export function Tasks({ params }: { params: Params }) {
  const period = PERIODS.find((period) => period === params.since);
  const sinceMs = useMemo(() => period && Math.round(now() - ms(period)), [period]);
  const filter: TaskFilter = {
    stateMask: maskOf(params.state),
    function: params.function,
    nodeId: params.node,
    parentId: params.parent,
    search: params.search,
    sinceMs,
  };
  const listing = useTasks({ filter, pageToken: params.page });
  const { tasks = [], total } = listing.data ?? {};
  const everywhere = Object.values(filter).some(Boolean) ? "that matches these filters" : "in this namespace";
  return (
    <Page
      title="Tasks"
      beside={total !== undefined && <span class="muted">{plural(total, "task")}</span>}
      actions={
        <>
          {tasks.some(({ state }) => wordOf(state) === "failed") && (
            <Action
              label="Retry all failed"
              confirm={`Run every failed task ${everywhere} again, on all pages, with what failed because of it?`}
              run={() => retry({ filter: { ...filter, stateMask: maskOf("failed") } })}
            />
          )}
          {tasks.some(({ state }) => isUnfinished(state)) && (
            <Action
              label="Cancel all unfinished"
              confirm={`Cancel every unfinished task ${everywhere}, on all pages, with its children and dependants? An actor whose task is cancelled dies.`}
              run={() => cancelMatching(filter)}
            />
          )}
        </>
      }
    >
      <Filters params={params} />
      <Loaded live={listing}>
        {({ nextPageToken }) => (
          <Card>
            <TaskTable tasks={tasks} empty={<NoTasks params={params} hasMore={Boolean(nextPageToken)} />} />
            <Pager current={params.page} next={nextPageToken} />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}

function Filters({ params }: { params: Params }) {
  const { functions = [] } = useRpc("OperationsService", "GetOverview", { windowMs: 2000 }).data ?? {};
  const names = new Set([params.function, ...functions.map((row) => row.function)].filter(Boolean));
  const counted = functions.filter((row) => !params.function || row.function === params.function);
  const hasCounts = !(params.search || params.node || params.parent || params.since);
  const chosen = params.state?.split(",") ?? [];
  const toggle = (word: string) => (chosen.includes(word) ? chosen.filter((w) => w !== word) : [...chosen, word]);
  return (
    <div class="filters">
      <div class="choice" role="group" aria-label="States">
        {STATE_WORDS.map((word) => (
          <button
            key={word}
            type="button"
            aria-pressed={chosen.includes(word)}
            onClick={() => changeParams({ state: toggle(word).join(",") })}
          >
            <i class={`dot ${word}`} /> {word}{" "}
            {hasCounts && (
              <small>{formatCount(counted.reduce((sum, row) => sum + (row.counts?.[word] ?? 0), 0))}</small>
            )}
          </button>
        ))}
      </div>
      <select
        aria-label="Function"
        value={params.function ?? ""}
        onChange={(event) => changeParams({ function: event.currentTarget.value })}
      >
        <option value="">All functions</option>
        {[...names].map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
      <Choice
        label="Submitted within"
        options={[...PERIODS, "all"]}
        value={params.since ?? "all"}
        onChoose={(since) => changeParams({ since: since === "all" ? undefined : since })}
      />
      {(["search", "node", "parent"] as const).map(
        (name) =>
          params[name] && (
            <button key={name} type="button" title="Remove this filter" onClick={() => changeParams({ [name]: "" })}>
              {name}: <code>{name === "search" ? params[name] : shortId(params[name])}</code> ×
            </button>
          ),
      )}
    </div>
  );
}

function NoTasks({ params, hasMore }: { params: Params; hasMore: boolean }) {
  if (hasMore) return <Empty title="None among the tasks searched so far">The next page searches older ones.</Empty>;
  if (Object.keys(params).length > 0) {
    return (
      <Empty title="No task matches">
        Tasks leave the store some time after their results are released. <a href={href("tasks")}>Clear the filters</a>.
      </Empty>
    );
  }
  return (
    <Empty title="No tasks yet" code="taskfleet run add 1 2">
      <a href={href("call")}>Call a function</a> from here, from your program, or from a shell.
    </Empty>
  );
}
