import prettyMs from "pretty-ms";
import { now } from "../api.js";
import { formatDate, NONE } from "../format.js";

/** "3m ago" or "in 20s", with the date as its tooltip. */
export function Moment({ atMs }: { atMs: number | undefined }) {
  if (!atMs) return <>{NONE}</>;
  const ageMs = now() - atMs;
  const span = prettyMs(Math.abs(ageMs), { compact: true });
  return (
    <time title={formatDate(atMs)}>{Math.abs(ageMs) < 1000 ? "now" : ageMs > 0 ? `${span} ago` : `in ${span}`}</time>
  );
}
