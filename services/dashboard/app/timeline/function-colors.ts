/** No red, which marks a failure. */
const PALETTE = ["#4c78e8", "#2fb187", "#e9a23b", "#9b6bdf", "#35b2d4", "#94b83a", "#d67fc0", "#a5805b"];
const THE_REST = "#7d8ba1";

const assigned = new Map<string, string>();

/** The first functions to ask get a colour of their own, for as long as the page is open, and the others share grey. */
export function colorOfFunction(name = ""): string {
  const color = assigned.get(name) ?? PALETTE[assigned.size] ?? THE_REST;
  assigned.set(name, color);
  return color;
}
