import type { ComponentChildren } from "preact";
import { formatClock } from "../format.js";
import type { Live } from "../live.js";

/** Shows a query's data. After an error the last data stays, under a line that says how old it is. */
export function Loaded<T>({ live, children }: { live: Live<T>; children(this: void, data: T): ComponentChildren }) {
  const { data, error, dataUpdatedAt } = live;
  return (
    <>
      {error && (
        <p class="banner failed" role="alert">
          {error.message} {data !== undefined && `This is how things stood at ${formatClock(dataUpdatedAt)}.`}
        </p>
      )}
      {data === undefined ? !error && <p class="loading">Loading…</p> : children(data)}
    </>
  );
}
