// Which profile a failed task gets when it is retried on the current deployment.
import { hasReason, quote } from "../../../core/errors.js";
import { GATE } from "../../../core/tasks/gate.js";
import { nameProfile, type Profile, rebaseProfile } from "../../../core/tasks/profile.js";
import { STATE } from "../../../core/tasks/states.js";
import type { ProfileMove } from "../../store/operation-scripts.js";
import { taskCounts } from "../../store/queries.js";
import type { Release } from "../catalog.js";
import type { Namespace } from "../namespace.js";

export async function planMoves({ store, catalog }: Namespace): Promise<{ moves: ProfileMove[]; warnings: string[] }> {
  const current = await catalog.refresh();
  const moves = new Map<string, ProfileMove>();
  const stranded = new Set<string>();
  for (const { id, profile, state } of await taskCounts(store)) {
    const hasCode = !profile.actor && !profile.method && profile.function !== GATE;
    if (state < STATE.FAILED || profile.version === current.version || !hasCode) continue;
    const before = declaredProfile(await catalog.release(profile.version), profile);
    const after = declaredProfile(current, profile);
    const moved = before && after && nameProfile(rebaseProfile(profile, before, after));
    if (moved) moves.set(id, [id, moved.id, moved.text]);
    else stranded.add(profile.function);
  }
  const warn = (name: string) =>
    `The current deployment has no function ${quote(name)} with the same returns, so its tasks stay on their own.`;
  return { moves: [...moves.values()], warnings: [...stranded].slice(0, 20).map(warn) };
}

function declaredProfile(release: Release, { function: name, returns }: Profile): Profile | undefined {
  try {
    return release.resolve(name, returns, undefined).profile;
  } catch (error) {
    if (hasReason(error, "FUNCTION_NOT_DEPLOYED", "INVALID_ARGUMENT")) return undefined;
    throw error;
  }
}
