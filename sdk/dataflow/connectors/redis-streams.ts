import { invalid, quote } from "../../../core/errors.js";
import { defineField } from "../../../core/values/shapes.js";
import type { Sink, Source } from "./connector.js";
import { jsonOf } from "./file-sinks.js";
import { checkRedisUrl, withRedis } from "./redis-connections.js";

export interface RedisStreamOptions {
  url: string;
  /** One stream, or several that are read in parallel. */
  key: string | readonly string[];
  /** A new run reads the entries after this ID. "$" is the last one now. By default it reads all. */
  after?: string;
}

export interface RedisStreamSinkOptions<T> {
  url: string;
  key: string;
  /** A message's entry. By default it has one field, `json`. */
  fields?: (message: T) => Record<string, string | number>;
}

export interface RedisEntry {
  key: string;
  id: string;
  fields: Record<string, string>;
}

/** Keeps each command to a few milliseconds of the server's time. */
const PAGE = 2000;
/** A blocked read is renewed now and then, in case its connection has died in silence. */
const BLOCK_MS = 30_000;

/** The position is the ID of the last entry read, and the layout is where each instance starts. */
export function redisStreamSource({
  url,
  key,
  after = "0-0",
}: RedisStreamOptions): Source<RedisEntry, string, string[]> {
  const keys = checkKeys(url, [key].flat());
  if (!/^(\$|\d+(-\d+)?)$/.test(after)) throw invalid(`after is an entry's ID or "$", not ${quote(String(after))}.`);
  return {
    parallelism: keys.length,
    endless: true,
    survey: () =>
      withRedis(url, undefined, async (redis) => {
        const lasts = await Promise.all(keys.map((name) => redis.xrevrange(name, "+", "-", "COUNT", 1)));
        return lasts.map(([last]) => (after === "$" ? (last?.[0] ?? "0-0") : after));
      }),
    async *read({ index, layout, limit, signal, position = layout[index] ?? "0-0" }) {
      const name = keys[index] ?? "";
      const count = Math.min(limit, PAGE);
      for (let full = true; full; ) {
        const page = await withRedis(url, signal, (redis) => redis.xrange(name, `(${position}`, "+", "COUNT", count));
        full = page.length === count;
        position = page.at(-1)?.[0] ?? position;
        yield { messages: page.map(([id, fields]) => ({ key: name, id, fields: recordOf(fields) })), position };
      }
    },
    async wait(positions, layout, signal) {
      const ids = layout.map((start, index) => positions[index] ?? start);
      await withRedis(url, signal, (redis) => redis.xread("COUNT", 1, "BLOCK", BLOCK_MS, "STREAMS", ...keys, ...ids));
    },
  };
}

/**
 * KEYS: the stream, and a hash of how far each instance has written. ARGV: the instance, the epoch, how many of the
 * epoch's messages come before these, and the entries as JSON. Entries that an earlier attempt added are skipped.
 */
const APPEND = `
local stream, marks = KEYS[1], KEYS[2]
local instance, epoch, before, entries = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), cjson.decode(ARGV[4])
local markedEpoch, marked = string.match(redis.call("HGET", marks, instance) or "0 0", "(%d+) (%d+)")
if tonumber(markedEpoch) > epoch then return "duplicate" end
local written = tonumber(markedEpoch) == epoch and tonumber(marked) or 0
if written >= before + #entries then return "duplicate" end
for at = math.max(1, written - before + 1), #entries do redis.call("XADD", stream, "*", unpack(entries[at])) end
redis.call("HSET", marks, instance, string.format("%d %d", epoch, before + #entries))
return "ok"`;

const MAX_FIELDS = 1000;

export function redisStreamSink<T>({ url, key, fields }: RedisStreamSinkOptions<T>): Sink<T> {
  checkKeys(url, [key]);
  const entryOf = (message: T) => {
    if (!fields) return ["json", jsonOf(message)];
    const entry = Object.entries(fields(message));
    // The script cannot undo the entries before one that Redis refuses.
    if (entry.length === 0 || entry.length > MAX_FIELDS) throw invalid(`An entry has 1 to ${MAX_FIELDS} fields.`);
    return entry.flat().map((part) => String(part).toWellFormed());
  };
  return {
    prepare: () => withRedis(url, undefined, (redis) => redis.xlen(key)),
    open({ run, vertex, index, epoch, signal }) {
      const instance = JSON.stringify([run, vertex, index]);
      let sent = 0;
      return {
        async write(messages) {
          const entries = JSON.stringify(messages.map(entryOf));
          await withRedis(url, signal, (redis) =>
            redis.eval(APPEND, 2, key, `${key}:written`, instance, epoch, sent, entries),
          );
          sent += messages.length;
        },
      };
    },
  };
}

function checkKeys(url: string, keys: string[]): string[] {
  checkRedisUrl(url);
  if (keys.length > 0 && new Set(keys).size === keys.length && keys.every((key) => typeof key === "string" && key)) {
    return keys;
  }
  throw invalid(`key must name one or more streams, each once, and is ${JSON.stringify(keys)}.`);
}

function recordOf(fields: string[]): Record<string, string> {
  const record: Record<string, string> = {};
  for (let at = 0; at < fields.length; at += 2) {
    const [name, value] = [fields[at] ?? "", fields[at + 1] ?? ""];
    if (name === "__proto__") defineField(record, name, value, true);
    else record[name] = value;
  }
  return record;
}
