// Plain reads of the totals, their series and the timeline.
import { addCounters, type Counters } from "../../core/activity.js";
import type { NamespaceStore } from "./namespace-store.js";
import type { Span } from "./node-protocol.js";
import { packer } from "./packing.js";
import { readPacked } from "./queries.js";

/** What changed in one period. Its counters include `backlog` and `running`, as they stood at its end. */
export interface SeriesSample {
  at: number;
  periodMs: number;
  functions: [name: string, counters: Counters][];
}

/** `at` is Redis's time for the node's `sentAtMs`. */
export interface SpanBlock {
  at: number;
  sentAtMs: number;
  spans: Span[];
}

const PAGE = 60;

/** By function, since the namespace was made. */
export async function totals(store: NamespaceStore): Promise<Map<string, Counters>> {
  const names = await store.redis.smembers(store.key("counted-functions"));
  if (names.length === 0) return new Map();
  const [counts, timings] = await Promise.all([
    store.redis.hmgetBuffer(store.key("index"), ...names.map((name) => `totals:${name}`)),
    readPacked<Counters>(store, "timings"),
  ]);
  const countsAt = (at: number) => packer.unpack(counts[at] as Buffer) as Counters;
  return new Map(names.map((name, at) => [name, addCounters({ ...countsAt(at) }, timings.get(name) ?? {})]));
}

/** The entries of a list that has its newest first, back to a time. */
async function* newest<Entry extends { at: number }>(store: NamespaceStore, list: string, sinceMs: number) {
  for (let from = 0, lastAt = Number.POSITIVE_INFINITY; ; from += PAGE) {
    const page = await store.redis.lrangeBuffer(store.key(list), from, from + PAGE - 1);
    const seenAt = lastAt;
    for (const data of page) {
      const entry = packer.unpack(data) as Entry;
      if (entry.at <= sinceMs) return;
      // An entry that arrives between two pages shifts the rest.
      if (entry.at < seenAt) yield entry;
      lastAt = entry.at;
    }
    if (page.length < PAGE) return;
  }
}

export function samples(store: NamespaceStore, stepMs: number, sinceMs: number): AsyncGenerator<SeriesSample> {
  return newest(store, `samples:${stepMs}`, sinceMs);
}

/** The nodes that have run anything since then, the latest first. */
export function busyNodes(store: NamespaceStore, sinceMs: number, limit: number): Promise<string[]> {
  return store.redis.zrevrangebyscore(store.key("timeline-nodes"), "+inf", sinceMs, "LIMIT", 0, limit);
}

export function endedSpans(store: NamespaceStore, node: string, sinceMs: number): AsyncGenerator<SpanBlock> {
  return newest(store, `timeline:${node}`, sinceMs);
}

export async function runningSpans(store: NamespaceStore, node: string): Promise<SpanBlock | undefined> {
  const data = await store.redis.getBuffer(store.key(`timeline-running:${node}`));
  return data ? (packer.unpack(data) as SpanBlock) : undefined;
}
