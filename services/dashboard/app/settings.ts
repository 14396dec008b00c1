import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Settings } from "../settings.js";

export const CurrentSettings = createContext<Settings>({ namespace: "", role: "read" });

export function useSettings(): Settings {
  return useContext(CurrentSettings);
}
