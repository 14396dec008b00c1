import { GATE } from "../../../../core/tasks/gate.js";
import type { Task } from "../../../../proto/gen/index.js";
import { Action } from "../components/action.js";
import { StateBadge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Loaded } from "../components/loaded.js";
import { Page } from "../components/page.js";
import { TaskTable } from "../components/task-table.js";
import { useRpc } from "../live.js";
import { cancel, retry } from "../operations.js";
import { href, type Params } from "../route.js";
import { isUnfinished } from "../states.js";
import { Arguments } from "../task/arguments.js";
import { Attempts } from "../task/attempts.js";
import { Facts } from "../task/facts.js";
import { FailureCard } from "../task/failure.js";
import { Logs } from "../task/logs.js";
import { Results } from "../task/results.js";
import { WaitingCard } from "../task/waiting.js";

/** One task is cheap to read, and somebody may be watching it run. */
const POLL_MS = 500;

export function TaskPage({ params }: { params: Params }) {
  const live = useRpc("TaskService", "GetTask", { id: params.id, explain: true }, { everyMs: POLL_MS });
  const task = live.data?.task;
  return (
    <Page
      title={task?.spec?.options?.name || task?.spec?.function || "Task"}
      beside={task && <StateBadge state={task.state} />}
      actions={task && <Actions task={task} />}
    >
      <Loaded live={live}>
        {({ task = {}, causes = [] }) => (
          <div class="with-side">
            <div class="stack">
              {task.failure && <FailureCard task={task} />}
              {task.waiting && <WaitingCard task={task} causes={causes} />}
              {task.state === "TASK_STATE_DONE" && <Results task={task} />}
              <Arguments task={task} />
              <Attempts task={task} />
              <Logs task={task} />
              {task.attempts?.length ? <Children task={task} /> : null}
            </div>
            <Facts task={task} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ task }: { task: Task }) {
  const { id = "", spec = {}, state, failure, version } = task;
  const { deployments } =
    useRpc("DeploymentService", "ListDeployments", {}, { everyMs: 5000, enabled: !!failure }).data ?? {};
  const args = spec.args?.map(({ json, slots }) => (slots?.length ? undefined : json)) ?? [];
  const isRepeatable = args.every(Boolean) && !spec.actorId && !spec.options?.actor && spec.function !== GATE;
  return (
    <>
      <a class="button" href={href("graph", { id })}>
        View graph
      </a>
      {isRepeatable && (
        <a class="button" href={href("call", { function: spec.function, args: `[${args.join(", ")}]` })}>
          Call again
        </a>
      )}
      {isUnfinished(state) && (
        <Action
          label="Cancel task"
          confirm="Cancel this task, its children and its dependants?"
          run={() => cancel(id)}
        />
      )}
      {failure && deployments?.[0] && deployments[0].version !== version && (
        <Action label="Retry on the current deployment" run={() => retry({ ids: [id], currentDeployment: true })} />
      )}
      {failure && <Action primary label="Retry" run={() => retry({ ids: [id] })} />}
    </>
  );
}

function Children({ task: { id, state, submittedAtMs, endedAtMs } }: { task: Task }) {
  // Children are submitted while it runs, which bounds the search.
  const filter = {
    parentId: id,
    sinceMs: submittedAtMs,
    untilMs: isUnfinished(state) ? undefined : (endedAtMs ?? 0) + 1,
  };
  const { data } = useRpc("OperationsService", "ListTasks", { filter, pageSize: 10 }, { everyMs: 4000 });
  if (!data?.tasks?.length) return null;
  return (
    <Card title="Children" aside={<a href={href("tasks", { parent: id })}>All children</a>}>
      <TaskTable tasks={data.tasks} />
    </Card>
  );
}
