import type { Blame } from "../../../services/store/node-protocol.js";
import type { Attempt } from "../work.js";
import type { ExecutorProcess } from "./process.js";

/** What a dead executor means for each of its attempts: its share of the blame, or nothing if it never started. */
export function apportionBlame(executor: ExecutorProcess): Map<Attempt, Blame | undefined> {
  const all = [...executor.works].flatMap((work) => work.attempts.filter((attempt) => attempt.state !== "ended"));
  const killed = executor.killedFor !== undefined;
  // An executor that dies while loading is charged to its work too, or a module that exits would be tried for ever.
  const started = all.filter(
    (one) => one.state !== "pending" || (one === one.work.current && (one.work.sent || !killed)),
  );
  const running = started.filter((attempt) => attempt.state !== "waiting");
  const named = executor.fatal?.attempt;
  let suspects = running.length > 0 ? running : started;
  if (killed) suspects = [];
  else if (named !== undefined) suspects = started.filter((attempt) => attempt.handle === named);

  const verdicts = new Map<Attempt, Blame | undefined>(all.map((attempt) => [attempt, undefined]));
  for (const attempt of started) verdicts.set(attempt, "blameless");
  for (const attempt of suspects) {
    verdicts.set(attempt, suspects.length === 1 || attempt.work.claim.alone ? "charged" : "suspect");
  }
  for (const attempt of started) {
    // An actor and its calls cannot be sent to run alone, so a share of the blame is a charge.
    const isActor = attempt.profile.actor !== undefined;
    if ((isActor && !killed) || (attempt.work.callsActor && verdicts.get(attempt) === "suspect"))
      verdicts.set(attempt, "charged");
  }
  return verdicts;
}
