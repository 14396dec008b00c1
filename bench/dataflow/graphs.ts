import { dataflow } from "taskfleet";
import type { Order } from "./inputs.js";

export { wordCount } from "../../examples/word-count/index.js";

/** The sum of the IDs of every customer's orders, which all cross the edge whole. */
export const gatherOrders = dataflow("gather-orders", {}, (flow, path: string) =>
  flow
    .jsonLines<Order>(path)
    .keyBy((order) => order.customer)
    .gather({ sorted: true })
    .map(([, orders]) => orders.reduce((sum, { id }) => sum + id, 0))
    .reduce("sum")
    .collect(),
);

/** Joins each order, whole, with the ID of the one before it, and counts the pairs that are right. */
export const joinOrders = dataflow("join-orders", {}, (flow, path: string) => {
  const orders = flow.jsonLines<Order>(path);
  const ids = flow.jsonLines<Order>(path).keyBy(
    ({ id }) => id + 1,
    ({ id }) => id,
  );
  return orders
    .keyBy(({ id }) => id)
    .join(ids)
    .filter(([, order, before]) => order.id === before + 1)
    .count()
    .collect();
});

export const PAGES = 1000;
export const WINDOW_MS = 1000;

/** Event n happens up to 50 ms before n / 100 ms. */
export function viewAt(n: number): { page: string; time: number } {
  return { page: `/page/${(n * 31) % PAGES}`, time: Math.floor(n / 100) - (n % 51) };
}

const BY_EVENT_TIME = { length: WINDOW_MS, lateness: 50, timestamp: ({ time }: { time: number }) => time };

export const countGenerated = dataflow("count-generated", { mode: "STREAMING" }, (flow, events: number, out: string) =>
  flow
    .range(events)
    .map(viewAt)
    .window(BY_EVENT_TIME)
    .keyBy(({ page }) => page)
    .count()
    .toJsonLines(out),
);

export const countFromRedis = dataflow(
  "count-from-redis",
  { mode: "STREAMING" },
  (flow, url: string, key: string[], out: string) =>
    flow
      .redisStream({ url, key })
      .map(({ fields }) => ({ page: fields.page, time: Number(fields.time) }))
      .window(BY_EVENT_TIME)
      .keyBy(({ page }) => page)
      .count()
      .toJsonLines(out),
);

/** From one Redis stream, through a shuffle, to another. */
export const relay = dataflow("relay", { mode: "STREAMING" }, (flow, url: string) =>
  flow
    .redisStream({ url, key: "in" })
    .keyBy(({ fields }) => String(fields.sent))
    .count()
    .toRedisStream({ url, key: "out", fields: ([sent]) => ({ sent }) }),
);
