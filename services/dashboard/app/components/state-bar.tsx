import type { StateCounts } from "../../../../proto/gen/index.js";
import { formatCount } from "../format.js";
import type { StateWord } from "../states.js";

/** From the end of a task's life to its start, so that the bar fills from the left. */
const ORDER: StateWord[] = ["done", "failed", "cancelled", "running", "scheduled", "waiting"];

export function StateBar({ counts = {} }: { counts: StateCounts | undefined }) {
  const present = ORDER.filter((word) => counts[word]);
  const label = present.map((word) => `${formatCount(counts[word])} ${word}`).join(", ");
  return (
    <span class="bar" role="img" aria-label={label} title={label}>
      {present.map((word) => (
        <i key={word} class={word} style={{ flexGrow: String(counts[word]) }} />
      ))}
    </span>
  );
}
