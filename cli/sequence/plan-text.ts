import type { Plan } from "../../core/sequences/plan.js";
import { describeCall } from "../../core/sequences/sequence.js";
import { formatDuration } from "../../core/units.js";

/** The plan for people: the calls of each level, each with its node and its edges from earlier calls. */
export function planText({ mapper, calls, edges, levels, results, makespanMs }: Plan): string {
  const incoming = calls.map((): string[] => []);
  for (const { from, to, kind, variable, waits } of edges) {
    incoming[to]?.push(`${kind} ${variable} from ${from}${waits ? "" : " (no wait)"}`);
  }
  const lineOf = (index: number) => {
    const call = calls[index] ?? { function: "", level: 0 };
    const reasons = incoming[index]?.join(", ");
    return `  ${describeCall(call, index)}${call.node ? ` on ${call.node}` : ""}${reasons ? `: ${reasons}` : ""}`;
  };
  return [
    `mapper: ${mapper}${makespanMs === undefined ? "" : `, about ${formatDuration(makespanMs)}`}`,
    ...levels.flatMap((level, depth) => [`level ${depth}`, ...level.map(lineOf)]),
    `results: ${results.join(", ") || "none"}`,
  ].join("\n");
}
