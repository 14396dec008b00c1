// Following what a task gives out, through any number of lost connections.
import { FleetError } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import { decodeValue } from "../../core/values/codec.js";
import { fromLiteral } from "../../core/values/wire.js";
import type { LogEntry, Progress, Result } from "../../proto/gen/index.js";
import { reviveHandle } from "../handles.js";
import type { Ref } from "../ref.js";
import type { Client } from "./client.js";

export interface FollowOptions {
  signal?: AbortSignal;
}

export interface StreamOptions extends FollowOptions {
  /**
   * Called if a retry of the task yields other items than you were given: drop those from this position on, and their
   * replacements follow. Without it, the stream fails with STREAM_RESTARTED then.
   */
  onRestart?: (position: number) => void;
}

/** Yields the replies of a streaming call, and makes the call again, with `open`, whenever it breaks. */
async function* resuming<Reply>(client: Client, ref: Ref, open: () => AsyncIterable<Reply>, signal?: AbortSignal) {
  await client.stored(ref.submission);
  for (;;) {
    const replies = open()[Symbol.asyncIterator]();
    try {
      for (;;) {
        const next = await client.waiting(() => replies.next());
        if (next.done) return;
        yield next.value;
      }
    } catch (error) {
      await client.transport.recover(error, signal);
    } finally {
      await replies.return?.();
    }
  }
}

export async function valueOfResult(client: Client, result: Result, signal?: AbortSignal): Promise<unknown> {
  if (result.failure) throw errorOf(result.failure);
  return decodeValue(
    fromLiteral(result) ?? (await client.transport.download(result.objectId ?? "", signal)),
    reviveHandle,
  );
}

export async function* readItems(client: Client, ref: Ref, { signal, onRestart }: StreamOptions): AsyncGenerator {
  let cursor: string | undefined;
  const open = () =>
    client.transport.stream("OutputService", "ReadStream", { id: ref.id, cursor, acceptCbor: true }, signal);
  for await (const reply of resuming(client, ref, open, signal)) {
    if (reply.restartFrom !== undefined && onRestart) onRestart(reply.restartFrom);
    else if (reply.restartFrom !== undefined) {
      const message = `The task was retried, and from item ${reply.restartFrom} on it yields other items than before.`;
      throw new FleetError("STREAM_RESTARTED", `${message} Read it again, or pass onRestart.`);
    }
    for (const item of reply.items ?? []) yield await valueOfResult(client, item, signal);
    if (reply.failure) throw errorOf(reply.failure);
    cursor = reply.cursor;
  }
}

export async function* readLogs(
  client: Client,
  ref: Ref,
  follow: boolean,
  signal?: AbortSignal,
): AsyncGenerator<LogEntry> {
  let cursor: number | undefined;
  const open = () => client.transport.stream("OutputService", "GetLogs", { id: ref.id, cursor, follow }, signal);
  for await (const { entries = [], skipped, cursor: next } of resuming(client, ref, open, signal)) {
    if (skipped) yield { ...entries[0], stderr: true, text: "… (earlier output is no longer kept)\n" };
    yield* entries;
    cursor = next;
  }
}

export async function* readProgress(client: Client, ref: Ref, signal?: AbortSignal): AsyncGenerator<Progress> {
  const open = () => client.transport.stream("OutputService", "WatchProgress", { id: ref.id }, signal);
  for await (const { progress } of resuming(client, ref, open, signal)) yield { completed: 0, ...progress };
}
