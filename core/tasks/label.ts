const SEARCHED_LENGTH = 128;

/** Text as a search compares it. */
export function searchable(text: string): string {
  return text
    .slice(0, SEARCHED_LENGTH)
    .toLowerCase()
    .replace(/[\p{Cc}\p{Cs}]/gu, " ");
}

/** What a task can be found by, on one line. No search has a tab, so none matches across the two. */
export function labelOf(name = "", key = ""): string {
  return `${searchable(name)}\t${searchable(key)}`;
}
