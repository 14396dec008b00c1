import { FleetError } from "../../../core/errors.js";
import { type ObjectId, parseId, rowKey } from "../../../core/ids.js";
import { Bell } from "../../../core/signals.js";
import { parseFailure } from "../../../core/values/stored.js";
import type {
  GetLogsRequest,
  GetLogsResponse,
  LogEntry,
  ReadStreamRequest,
  ReadStreamResponse,
  WatchProgressRequest,
  WatchProgressResponse,
} from "../../../proto/gen/index.js";
import type { OutputPage, OutputQuery } from "../../store/scripts.js";
import type { CallContext } from "../namespace.js";
import { missingObject } from "../objects/missing.js";
import { Interest } from "../objects/result-hub.js";
import { ReplyResults } from "../objects/results.js";
import { noSuchTask } from "../tasks/describe.js";
import type { Handlers } from "./handler.js";

export const outputService: Handlers<"OutputService"> = {
  ReadStream: { role: "read", serverStream: readStream },
  GetLogs: { role: "read", serverStream: getLogs },
  WatchProgress: { role: "read", serverStream: watchProgress },
};

/** Reads the task's output now, and again whenever there may be more, until the task has ended. */
async function* pages(
  { namespace, signal }: CallContext,
  id = "",
  query: () => OutputQuery,
): AsyncGenerator<OutputPage> {
  const key = rowKey(parseId(id, "A task ID"));
  const bell = new Bell();
  const ring = () => bell.ring();
  const unsubscribe = await namespace.store.overhear(`output:${key}`, { message: ring, resumed: ring });
  const ending = new Interest(namespace.results, { values: false, answer: ring, failed: ring });
  try {
    while (!signal.aborted) {
      const page = await namespace.store.run("output", { key, ...query() });
      if (!page) throw noSuchTask(id);
      yield page;
      if (page.more) continue;
      if (page.ended) return;
      if (ending.size === 0) void ending.add([page.id]);
      await bell.sleep(Number.MAX_SAFE_INTEGER, signal);
    }
  } finally {
    ending.close();
    unsubscribe();
  }
}

async function* readStream(context: CallContext, request: ReadStreamRequest): AsyncGenerator<ReadStreamResponse> {
  const match = /^(\d{1,9})-(\d{1,12})$/.exec(request.cursor || "0-0");
  if (!match) throw new FleetError("INVALID_ARGUMENT", "The cursor is not one that ReadStream returned.");
  let read = { cuts: Number(match[1]), position: Number(match[2]) };
  for await (const page of pages(context, request.id, () => ({ items: read }))) {
    if (page.dropped) throw missingObject(page.id, true);
    const { items = [], position = 0, cuts = 0 } = page;
    const reply = new ReplyResults(request.acceptCbor ?? false);
    for (const [id, text] of items) reply.take(id, text);
    const restartFrom = position < read.position ? position : undefined;
    const failure = page.failure && !page.more ? parseFailure(page.failure) : undefined;
    read = { cuts, position: position + items.length };
    if (items.length === 0 && restartFrom === undefined && !failure) continue;
    const results = await reply.finish(
      context,
      items.map(([id]): ObjectId => id),
    );
    yield { restartFrom, items: results, failure, cursor: `${read.cuts}-${read.position}` };
  }
}

async function* getLogs(
  context: CallContext,
  { id, follow, cursor = 0 }: GetLogsRequest,
): AsyncGenerator<GetLogsResponse> {
  let read = Math.min(cursor, Number.MAX_SAFE_INTEGER);
  for await (const { logs = [], position = 0 } of pages(context, id, () => ({ logs: read }))) {
    const skipped = Math.max(0, position - read);
    read = position + logs.length;
    if (logs.length > 0) yield { entries: logs.map((entry) => JSON.parse(entry) as LogEntry), cursor: read, skipped };
    if (!follow) return;
  }
}

async function* watchProgress(
  context: CallContext,
  { id }: WatchProgressRequest,
): AsyncGenerator<WatchProgressResponse> {
  let last = "";
  for await (const { progress } of pages(context, id, () => ({}))) {
    const now = JSON.stringify([progress?.completed, progress?.total, progress?.message]);
    if (progress && now !== last) yield { progress };
    last = now;
  }
}
