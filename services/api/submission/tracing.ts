// A task's own span: it covers the submission, and all that happens to the task later hangs under it.

import type { Link, Span } from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import { ID_LENGTH, type ObjectId, rowKey, type TaskId } from "../../../core/ids.js";
import { parseSpec, type SpecExtras } from "../../../core/tasks/stored-spec.js";
import { formatTraceparent, isSampled, parseTraceparent, type TraceContext } from "../../../core/trace-context.js";
import type { Tracer } from "../../host/tracing-sdk.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { storedSpecs } from "../../store/queries.js";
import type { PreparedTask } from "./prepare.js";
import type { Receipts } from "./submit.js";

/** How many tasks one server adds to one trace. Counting by trace bounds a deep recursion as well as a wide fan-out. */
const TASKS_PER_TRACE = 1000;
const LINKS_PER_TASK = 16;

const tasksByTrace = new LRUCache<string, number>({ max: 10_000 });

function hasRoom({ traceId }: TraceContext): boolean {
  const count = (tasksByTrace.get(traceId) ?? 0) + 1;
  tasksByTrace.set(traceId, count);
  return count <= TASKS_PER_TRACE;
}

function link(context: TraceContext, role: "caller" | "argument" | "original"): Link {
  return { context, attributes: { "taskfleet.link": role } };
}

export function startTaskSpan(tracer: Tracer, id: TaskId, functionName: string, extras: SpecExtras | undefined): Span {
  const caller = extras?.traceparent ? parseTraceparent(extras.traceparent) : undefined;
  const apart = caller && isSampled(caller) && !hasRoom(caller);
  const span = tracer.start(`submit ${functionName}`, {
    kind: tracer.kinds.PRODUCER,
    parent: apart ? undefined : caller,
  });
  span.setAttribute("taskfleet.task.id", id);
  if (extras?.name) span.setAttribute("taskfleet.task.name", extras.name);
  if (apart) span.addLink(link(caller, "caller"));
  return span;
}

/** Ends the spans of tasks that were recorded. What the links need from the store is read after the caller's reply. */
export function endTaskSpans(tracer: Tracer, store: NamespaceStore, receipts: Receipts): void {
  const tasks = receipts.tasks.filter((_, position) => !receipts.refusedTasks.has(position)) as PreparedTask[];
  const duplicates = new Set([...receipts.duplicates].map((position) => receipts.tasks[position]));
  const related: PreparedTask[] = [];
  for (const task of tasks) {
    if (!task.span?.isRecording()) continue;
    if (task.record.awaited || duplicates.has(task)) related.push(task);
    else task.span.end();
  }
  if (related.length === 0) return;
  const endedAt = performance.now();
  const known = new Map<string, TraceContext>();
  for (const task of tasks) {
    if (task.span && !duplicates.has(task)) known.set(rowKey(task.record.id), task.span.spanContext());
  }
  const linked = addLinks(store, related, duplicates, known);
  tracer.finishLater(
    linked.finally(() => {
      for (const { span } of related) span?.end(endedAt);
    }),
  );
}

async function addLinks(
  store: NamespaceStore,
  tasks: readonly PreparedTask[],
  duplicates: ReadonlySet<unknown>,
  known: Map<string, TraceContext>,
): Promise<void> {
  const keysOf = (task: PreparedTask) => (duplicates.has(task) ? [rowKey(task.record.id)] : producersOf(task));
  const wanted = tasks.map(keysOf);
  const unknown = [...new Set(wanted.flat())].filter((key) => !known.has(key));
  for await (const [key, spec] of storedSpecs(store, unknown)) {
    const trace = parseSpec(spec)[3]?.trace;
    if (trace) known.set(key, parseTraceparent(trace));
  }
  for (const [position, task] of tasks.entries()) {
    const span = task.span as Span;
    for (const key of wanted[position] ?? []) {
      const other = known.get(key);
      // A script that was sent twice reports its own tasks as duplicates.
      if (!other || formatTraceparent(other) === formatTraceparent(span.spanContext())) continue;
      if (duplicates.has(task)) span.setAttribute("taskfleet.deduplicated", true);
      if (isSampled(other)) span.addLink(link(other, duplicates.has(task) ? "original" : "argument"));
    }
  }
}

/** The rows of the first few objects that the task waits for. */
function producersOf({ record: { needs = "", awaited = 0 } }: PreparedTask): string[] {
  const keys = new Set<string>();
  for (let at = 0; at < awaited && keys.size < LINKS_PER_TASK; at++) {
    keys.add(rowKey(needs.slice(at * ID_LENGTH, (at + 1) * ID_LENGTH) as ObjectId));
  }
  return [...keys];
}
