import { useMemo, useState } from "preact/hooks";
import type { GetGraphResponse, TaskSummary } from "../../../../proto/gen/index.js";
import { Card } from "../components/card.js";
import { Choice } from "../components/choice.js";
import { Empty } from "../components/empty.js";
import { TaskLink } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Page } from "../components/page.js";
import { runTimeOf, TaskTable } from "../components/task-table.js";
import { formatCount, plural } from "../format.js";
import { Drawing } from "../graph/drawing.js";
import { folded, unfolded } from "../graph/stages.js";
import { useRpc } from "../live.js";
import { changeParams, href, type Params } from "../route.js";
import { countStates, STATE_WORDS, type StateWord, wordOf } from "../states.js";

const MAX_TASKS = 5000;
/** Up to this many tasks, each has a box unless the user says otherwise. */
const FEW_TASKS = 24;
/** Laying out more would hold the page up. */
const MAX_BOXES = 200;
const MAX_LINKS = 600;
const ROWS_SHOWN = 25;
const BY_URGENCY: StateWord[] = ["failed", "running", "scheduled", "waiting", "cancelled", "done"];

export function Graph({ params }: { params: Params }) {
  const newest = useRpc("OperationsService", "ListTasks", { pageSize: 1 }, { everyMs: false, enabled: !params.id });
  if (params.id) return <GraphOf id={params.id} view={params.view} />;
  const id = newest.isFetchedAfterMount ? newest.data?.tasks?.[0]?.id : undefined;
  if (id) return <GraphOf id={id} view={params.view} />;
  return (
    <Page title="Graph">
      <Loaded live={newest}>
        {({ tasks }) =>
          !tasks?.length && (
            <Card>
              <Empty title="No tasks yet" code={"const a = load.remote(path);\nconst b = summarize.remote(a);"}>
                Pass one task's result to another, and their graph appears here. You can also{" "}
                <a href={href("call")}>call a function</a> that submits tasks.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function GraphOf({ id, view }: { id: string; view: string | undefined }) {
  const live = useRpc("OperationsService", "GetGraph", { id, maxTasks: MAX_TASKS });
  const { tasks = [], edges = [] } = live.data ?? {};
  const canUnfold = tasks.length <= MAX_BOXES && edges.length <= MAX_LINKS;
  const shown = canUnfold && (view ? view === "tasks" : tasks.length <= FEW_TASKS) ? "tasks" : "stages";
  return (
    <Page
      title="Graph"
      beside={
        <span class="muted">
          around <TaskLink id={id} />
        </span>
      }
      actions={
        canUnfold && (
          <Choice
            label="Boxes"
            options={["tasks", "stages"]}
            value={shown}
            onChoose={(view) => changeParams({ id, view })}
          />
        )
      }
    >
      <Loaded live={live}>{(data) => <Explorer key={shown} data={data} fold={shown === "stages"} />}</Loaded>
    </Page>
  );
}

function Explorer({ data, fold }: { data: GetGraphResponse; fold: boolean }) {
  const { tasks = [], edges = [], truncated } = data;
  const graph = useMemo(() => (fold ? folded : unfolded)(tasks, edges), [data, fold]);
  const [chosen, choose] = useState<string | undefined>(undefined);
  const notable = tasks.find(failedItself) ?? tasks[0] ?? {};
  const stage =
    graph.stages.find(({ key }) => key === chosen) ?? graph.stages.find(({ tasks }) => tasks.includes(notable));
  const counts = countStates(tasks);
  const legend = STATE_WORDS.filter((word) => counts[word]).map((word) => (
    <span key={word}>
      <i class={`dot ${word}`} /> {formatCount(counts[word])} {word}
    </span>
  ));
  return (
    <>
      <Card
        title={`${truncated ? "The nearest " : ""}${plural(tasks.length, "task")}`}
        aside={
          <span class="legend">
            {legend}
            {graph.links.some(({ isChild }) => isChild) && <span>dashed: submitted by</span>}
          </span>
        }
      >
        <Drawing graph={graph} selected={stage?.key} onSelect={choose} />
      </Card>
      {stage && (
        <Card
          title={stage.title}
          aside={
            stage.tasks.length > ROWS_SHOWN &&
            `${ROWS_SHOWN} of ${formatCount(stage.tasks.length)}: failed first, then running, then slowest`
          }
        >
          <TaskTable tasks={stage.tasks.toSorted(mostUrgentFirst).slice(0, ROWS_SHOWN)} />
        </Card>
      )}
    </>
  );
}

function failedItself({ state, failureReason }: TaskSummary): boolean {
  return wordOf(state) === "failed" && failureReason !== "DEPENDENCY_FAILED";
}

function mostUrgentFirst(a: TaskSummary, b: TaskSummary): number {
  const rank = (task: TaskSummary) => (failedItself(task) ? -1 : BY_URGENCY.indexOf(wordOf(task.state)));
  return rank(a) - rank(b) || (runTimeOf(b) ?? 0) - (runTimeOf(a) ?? 0);
}
