import { checkName } from "../../../core/names.js";
import type { PauseRequest, Throttle } from "../../../proto/gen/index.js";
import type { ThrottleState } from "../../store/scripts.js";
import type { CallContext } from "../namespace.js";
import { cursorOf, pageTokenOf } from "../pages.js";
import type { Handlers } from "./handler.js";

export const flowService: Handlers<"FlowService"> = {
  Pause: { role: "submit", unary: (context, request) => setPaused(context, request, true) },
  Resume: { role: "submit", unary: (context, request) => setPaused(context, request, false) },
  ListThrottles: {
    role: "read",
    async unary({ namespace }, { pageToken }) {
      const { cursor, throttles } = await namespace.store.run("throttles", { cursor: cursorOf(pageToken) });
      return { throttles: throttles.map(toThrottle), nextPageToken: pageTokenOf(cursor) };
    },
  },
};

async function setPaused({ namespace }: CallContext, request: PauseRequest, paused: boolean): Promise<object> {
  const name = checkName(request.function ?? "", "A function's name");
  // A mistyped name would otherwise seem to have paused something.
  if (paused) (await namespace.catalog.refresh()).info(name);
  const key = request.limitKey ? checkName(request.limitKey, "A limit key") : undefined;
  await namespace.store.run("pause", { name, key, paused });
  return {};
}

function toThrottle({ scope, key, used, max, perMs, unit, pausedUntil, holding }: ThrottleState): Throttle {
  const kind = max === undefined ? "PAUSE" : perMs === undefined ? "CONCURRENCY" : "RATE";
  return { scope, limitKey: key, kind, used, limit: max, perMs, unit, untilMs: pausedUntil, holding };
}
