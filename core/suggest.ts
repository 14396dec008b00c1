import { closest, distance } from "fastest-levenshtein";
import { quote } from "./errors.js";

/** A sentence, with a leading space, that names the known name nearest to a mistyped one. Empty if none is near. */
export function didYouMean(name: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const typed = name.slice(0, 256);
  const nearest = closest(typed, known);
  const isNear = distance(typed.toLowerCase(), nearest.toLowerCase()) <= Math.ceil(typed.length * 0.4);
  return isNear ? ` Did you mean ${quote(nearest)}?` : "";
}
