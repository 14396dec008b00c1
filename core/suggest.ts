import { closest } from "fastest-levenshtein";
import { quote } from "./errors.js";

/** A sentence, with a leading space, that names the known name nearest to a mistyped one. Empty if none is known. */
export function didYouMean(name: string, known: readonly string[]): string {
  return known.length === 0 ? "" : ` Did you mean ${quote(closest(name.slice(0, 256), known))}?`;
}
