// taskfleet dev examples/page-views/index.ts
// taskfleet run page-views '"redis://127.0.0.1:6379"'
// redis-cli XADD views '*' page /home
// redis-cli XRANGE views-per-minute - +
import { dataflow } from "taskfleet";

/**
 * Every ten seconds, adds to one Redis stream each page's views of the last minute, from another. A window fires once
 * a view two seconds past its end has come. Stopped and started again, it counts no view twice and misses none.
 */
export const pageViews = dataflow("page-views", { mode: "STREAMING" }, (flow, url: string) =>
  flow
    .redisStream({ url, key: "views" })
    // An entry's ID starts with the time at which it was added.
    .window({ length: "1m", slide: "10s", lateness: "2s", timestamp: ({ id }) => Number.parseInt(id, 10) })
    .keyBy(({ fields }) => fields.page ?? "")
    .count()
    .toRedisStream({
      url,
      key: "views-per-minute",
      fields: ({ end, key, value }) => ({ end, page: key, views: value }),
    }),
);
