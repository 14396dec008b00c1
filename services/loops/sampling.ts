import { SERIES } from "../../core/activity.js";
import { STATE } from "../../core/tasks/states.js";
import type { Level } from "../store/operation-scripts.js";
import { taskCounts } from "../store/queries.js";
import type { Loop } from "./loop.js";

const STEP_MS = Math.min(...SERIES.map(([stepMs]) => stepMs));

/** Extends the series that GetOverview shows. Whichever gateway comes first in a step takes its sample. */
export const sampling: Loop =
  ({ store }) =>
  async () => {
    const levels = new Map<string, Level>();
    for (const { profile, state, count } of await taskCounts(store)) {
      if (state > STATE.RUNNING || profile.actor) continue;
      const level = levels.get(profile.function) ?? [profile.function, 0, 0];
      level[state === STATE.RUNNING ? 2 : 1] += count;
      levels.set(profile.function, level);
    }
    const now = await store.run("sample", { series: SERIES, levels: [...levels.values()] });
    return STEP_MS - (now % STEP_MS) + 5;
  };
