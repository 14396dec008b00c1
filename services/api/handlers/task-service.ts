import { type ObjectId, parseId, randomTaskId, returnIds, rowKey, type TaskId } from "../../../core/ids.js";
import { slices } from "../../../core/slices.js";
import type {
  CallRequest,
  CallResponse,
  CancelRequest,
  CancelResponse,
  Receipt,
  SubmitRequest,
  SubmitResponse,
} from "../../../proto/gen/index.js";
import type { CallContext } from "../namespace.js";
import { collect } from "../objects/await.js";
import { parseObjectIds } from "../objects/free.js";
import type { Interest } from "../objects/result-hub.js";
import { ReplyResults } from "../objects/results.js";
import type { PreparedTask } from "../submission/prepare.js";
import { staleAttempt, submit } from "../submission/submit.js";
import { findCauses } from "../tasks/causes.js";
import { describeTasks, noSuchTask } from "../tasks/describe.js";
import { watchTasks } from "../tasks/watch.js";
import type { Handlers } from "./handler.js";

export const taskService: Handlers<"TaskService"> = {
  Call: { role: "submit", unary: call },
  Submit: { role: "submit", unary: submitBatch },
  Session: { role: "submit", session: true },
  GetTask: {
    role: "read",
    async unary({ namespace }, { id = "", explain }) {
      const [task] = await describeTasks(namespace.store, [parseId(id, "A task ID")]);
      if (!task) throw noSuchTask(id);
      return { task, causes: explain ? await findCauses(namespace.store, task) : undefined };
    },
  },
  WatchTasks: { role: "read", serverStream: watchTasks },
  Cancel: { role: "submit", unary: cancel },
};

export function parentOf(parentId: string | undefined): TaskId {
  return parentId ? parseId<TaskId>(parentId, "The parent ID") : randomTaskId();
}

async function call(context: CallContext, { acceptCbor = false, ...spec }: CallRequest): Promise<CallResponse> {
  const reply = new ReplyResults(acceptCbor);
  let taskId = "";
  let ids: ObjectId[] = [];
  const subscribe = async (interest: Interest) => {
    const expect = ({ record, resolved }: PreparedTask) => {
      [taskId, ids] = [record.id, returnIds(record.id, resolved.profile.returns)];
      for (const id of ids) interest.expect(id);
    };
    const tasks = [{ ...spec, deliver: true }];
    const { duplicates } = await submit(context, { parent: randomTaskId(), tasks, atomic: true, expect });
    interest.recorded();
    if (duplicates.size > 0 && !context.signal.aborted) await interest.add(ids);
    return ids.length;
  };
  await collect(context.namespace, context.signal, subscribe, (id, answer) => reply.take(id, answer));
  const results = await reply.finish(context, ids);
  // A large result has yet to be downloaded, and a failure is kept for whoever looks into it.
  if (!spec.key && results.every((result) => !result.large && !result.failure)) context.namespace.delivered.add(ids);
  return { taskId, results };
}

async function submitBatch(context: CallContext, { tasks = [], parentId }: SubmitRequest): Promise<SubmitResponse> {
  const order = { parent: parentOf(parentId), tasks: tasks.map((task) => ({ ...task, deliver: false })), atomic: true };
  const receipts = await submit(context, order);
  const toReceipt = ({ record, resolved }: PreparedTask, position: number): Receipt => ({
    taskId: record.id,
    returnIds: returnIds(record.id, resolved.profile.returns),
    deduplicated: receipts.duplicates.has(position),
  });
  return { receipts: (receipts.tasks as PreparedTask[]).map(toReceipt), warnings: receipts.warnings };
}

async function cancel({ namespace, task }: CallContext, request: CancelRequest): Promise<CancelResponse> {
  let cancelled = 0;
  for (const ids of slices(parseObjectIds(request.ids), 500)) {
    const reply = await namespace.store.run("cancel", { keys: ids.map(rowKey), fence: task?.fence });
    if ("stale" in reply) throw staleAttempt();
    if ("unknown" in reply) throw noSuchTask(ids[reply.unknown] as string);
    cancelled += reply.cancelled;
  }
  return { cancelled };
}
