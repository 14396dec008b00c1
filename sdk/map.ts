import { checkOptionNames } from "../core/checks.js";
import { FleetError, invalid } from "../core/errors.js";
import { decodeValue } from "../core/values/codec.js";
import { fromLiteral } from "../core/values/wire.js";
import { ambient } from "./ambient.js";
import type { Client } from "./client/client.js";
import { type Entry, Mapping } from "./client/mapping.js";
import { asFleetError } from "./client/outbox.js";
import { valueOfResult } from "./client/outputs.js";
import type { Call } from "./client/spec.js";
import { reviveHandle } from "./handles.js";
import { type CallOptions, toWireOptions } from "./options.js";
import { progressBar } from "./progress-bar.js";
import type { Ref } from "./ref.js";

export interface MapOptions<Item = unknown> {
  /** With it, running the same map again repeats no call that has finished. Results then stay for their retention. */
  key?: string;
  /** Yield in the order of the input. Default: as they finish. */
  ordered?: boolean;
  /** Yield a failure as `{ index, error }`. Default: throw it. */
  settled?: boolean;
  /** The most items that are submitted and not yet yielded. Default 3,000, or fewer if they are large. */
  window?: number;
  /** Options for one item's call, such as its `fairnessKey` and `weights`. */
  options?(item: Item, index: number): CallOptions;
  /** A bar on standard error, if that is a terminal. Default true. */
  progress?: boolean;
  signal?: AbortSignal;
}

export type Mapped<Value> = { index: number; value: Value; error?: undefined };
export type MapFailure = { index: number; value?: undefined; error: FleetError };

/** Enough to keep a fleet busy, and few enough that most items die young: with 8,000 the heap was half as large again. */
const WINDOW = 3000;

/** Calls a function on each item, holding only a window of them in memory. */
export async function* map<Item>(
  client: Client,
  callWith: (options: CallOptions | undefined) => Call,
  items: Iterable<Item> | AsyncIterable<Item>,
  options: MapOptions<Item>,
): AsyncGenerator<Mapped<unknown> | MapFailure> {
  checkOptionNames(options, ["key", "ordered", "settled", "window", "options", "progress", "signal"], "map()");
  const { key, ordered, settled, window = WINDOW, signal } = options;
  checkMap(items, callWith(undefined), window);
  toWireOptions({ key });
  // A parent may be retried and ask again, so its children's results are released only when it ends.
  const transient = ambient.inExecutor;
  const callFor = (item: Item, index: number): Call => {
    const call = callWith(options.options?.(item, index));
    return { ...call, transient, key: call.key ?? (key === undefined ? undefined : `${key}/${index}`) };
  };
  const mapping = new Mapping(client, callFor, window);
  const bar = options.progress === false || ambient.inExecutor ? undefined : progressBar("items");
  const total = (items as { length?: number }).length ?? (items as { size?: number }).size;
  void mapping.feed(items);
  try {
    for (let yielded = 0; !mapping.inputEnded || mapping.open.size > 0; ) {
      if (mapping.finished.length === 0)
        await client.waiting(() => mapping.news.sleep(Number.MAX_SAFE_INTEGER, signal ?? new AbortController().signal));
      const { finished } = mapping;
      mapping.finished = [];
      for (let at = 0; ; at++) {
        signal?.throwIfAborted();
        const entry = ordered ? mapping.open.get(yielded) : finished[at];
        if (!entry?.outcome) break;
        const literal = entry.outcome instanceof FleetError ? undefined : fromLiteral(entry.outcome);
        const mapped: Mapped<unknown> | MapFailure = literal
          ? { index: entry.index, value: decodeValue(literal, reviveHandle) }
          : await unusual(client, entry, signal);
        if (mapped.error && (!settled || isFatal(mapped.error))) throw mapped.error;
        if (!mapped.error && !transient && !entry.ref?.submission?.keyed) client.delivered([entry.ref as Ref]);
        mapping.close(entry);
        yielded++;
        yield mapped;
      }
      bar?.draw(yielded, total);
    }
    if (mapping.inputError) throw mapping.inputError.error;
  } finally {
    bar?.stop();
    await client.abandon(mapping.stop());
  }
}

function checkMap(items: unknown, call: Call, window: number): void {
  const isIterable = items instanceof Object && (Symbol.iterator in items || Symbol.asyncIterator in items);
  if (!isIterable) throw invalid("map() takes an array, or any other iterable or async iterable.");
  if (call.returns !== 1) throw invalid("map() takes a function with one return.");
  if (call.key) throw invalid("Give the key to map() itself: on the function it would make all the items one task.");
  if (!Number.isInteger(window) || window < 1) throw invalid(`window must be a whole number from 1, not ${window}.`);
}

/** What is wrong with the whole map, and not with one item. */
function isFatal({ reason, taskId }: FleetError): boolean {
  const ofAll = [
    "UNAVAILABLE",
    "ABORTED",
    "UNAUTHENTICATED",
    "PERMISSION_DENIED",
    "FUNCTION_NOT_DEPLOYED",
    "STALE_ATTEMPT",
  ];
  return taskId === undefined && ofAll.includes(reason);
}

/** A failure, or a result that must be downloaded. */
async function unusual(
  client: Client,
  { index, outcome = {} }: Entry,
  signal?: AbortSignal,
): Promise<Mapped<unknown> | MapFailure> {
  if (outcome instanceof FleetError) return { index, error: outcome };
  try {
    return { index, value: await valueOfResult(client, outcome, signal) };
  } catch (error) {
    signal?.throwIfAborted();
    return { index, error: asFleetError(error) };
  }
}
