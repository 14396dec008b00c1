import { FleetError } from "../../../core/errors.js";
import { parseId, rowKey, type TaskId } from "../../../core/ids.js";
import { checkLimit, LIMITS } from "../../../core/limits.js";
import { Bell } from "../../../core/signals.js";
import { slices } from "../../../core/slices.js";
import { protoState, type StateBit } from "../../../core/tasks/states.js";
import type { TaskChange, WatchTasksRequest, WatchTasksResponse } from "../../../proto/gen/index.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import type { CallContext } from "../namespace.js";

/** Without a hint, the log is read this often, which also keeps it running. */
const QUIET_MS = 5000;

type Position = { epoch?: number; position?: number };

export async function* watchTasks(
  { namespace: { store }, signal }: CallContext,
  request: WatchTasksRequest,
): AsyncGenerator<WatchTasksResponse> {
  checkLimit(request.taskIds?.length ?? 0, LIMITS.idsPerRequest, "IDs in one request");
  const keys = new Set(request.taskIds?.map((id) => rowKey(parseId<TaskId>(id, "A task ID"))));
  const select = (lines: string[]) => lines.flatMap((line) => matching(line, request, keys));
  const bell = new Bell();
  const unsubscribe = await store.overhear("events", { message: () => bell.ring(), resumed: () => bell.ring() });
  try {
    let read = await follow(store, request.cursor ? parseCursor(request.cursor) : {});
    if (!request.cursor) {
      for await (const lines of snapshot(store, [...keys])) {
        const changes = select(lines);
        if (changes.length > 0) yield { changes };
      }
    }
    // A cursor is sent also when nothing matched, so that a narrow watch can resume on a busy fleet.
    for (let sent = -1; !signal.aborted; read = await follow(store, { epoch: read.epoch, position: read.position })) {
      if (read.position !== sent) yield { changes: select(read.changes), cursor: `${read.epoch}-${read.position}` };
      sent = read.position;
      if (read.changes.length === 0) await bell.sleep(QUIET_MS, signal);
    }
  } finally {
    unsubscribe();
  }
}

async function follow(store: NamespaceStore, from: Position) {
  const read = await store.run("follow", from);
  if (!("tooOld" in read)) return read;
  throw new FleetError("CURSOR_TOO_OLD", "The changes after this cursor are no longer kept. Watch again without one.");
}

async function* snapshot(store: NamespaceStore, keys: string[]): AsyncGenerator<string[]> {
  for (const some of slices(keys, 1000)) yield (await store.run("snapshot", { keys: some })).changes;
  if (keys.length > 0) return;
  let cursor = "0";
  do {
    const page = await store.run("snapshot", { cursor });
    yield page.changes;
    cursor = page.cursor;
  } while (cursor !== "0");
}

function parseCursor(cursor: string): Position {
  const match = /^(\d{1,15})-(\d{1,15})$/.exec(cursor);
  if (!match) throw new FleetError("INVALID_ARGUMENT", "The cursor is not one that WatchTasks returned.");
  return { epoch: Number(match[1]), position: Number(match[2]) };
}

/** Reads a line of the event log or of a snapshot. */
export function parseChange(line: string) {
  const [bit, taskId = "", nodeId, ...name] = line.split(",");
  return { taskId: taskId as TaskId, nodeId, function: name.join(","), state: Number(bit) as StateBit };
}

function matching(line: string, request: WatchTasksRequest, keys: ReadonlySet<string>): TaskChange[] {
  const change = parseChange(line);
  const matches =
    (!request.stateMask || (request.stateMask & change.state) !== 0) &&
    (!request.nodeId || request.nodeId === change.nodeId) &&
    (!request.function || request.function === change.function) &&
    (keys.size === 0 || keys.has(rowKey(change.taskId)));
  return matches ? [{ ...change, state: protoState(change.state) }] : [];
}
