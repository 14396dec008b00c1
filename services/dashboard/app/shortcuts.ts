import { useLayoutEffect } from "preact/hooks";
import { MENU } from "./pages/index.js";
import { go } from "./route.js";

/** "/" searches, "g" and a letter goes to a page, and "j" and "k" step through the rows of tables. */
export function useShortcuts(): void {
  useLayoutEffect(() => {
    let previous = "";
    const onKey = (event: KeyboardEvent) => {
      const isBusy = (event.target as Element).closest("input, textarea, select, dialog");
      if (isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
      const entry = previous === "g" && MENU.find(({ key }) => key === event.key);
      previous = entry ? "" : event.key;
      if (entry) go(entry.name);
      else if (event.key === "/") document.getElementById("search")?.focus();
      else if (event.key === "j" || event.key === "k") stepRow(event.key === "j" ? 1 : -1);
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

function stepRow(by: number): void {
  const rows = [...document.querySelectorAll("main tbody tr:has(a)")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(0, at + by)]?.querySelector("a")?.focus();
}
