import { createContext } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

export type ThemeName = "light" | "dark";

const THEME_KEY = "taskfleet-theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");

/** For what is drawn on a canvas, and must be drawn again when the theme changes. */
export const Theme = createContext<ThemeName>("light");

/** The system's theme until the user chooses one, and the function that flips it. */
export function useThemeChoice(): [ThemeName, () => void] {
  const [theme, setTheme] = useState(applyTheme);
  useLayoutEffect(() => {
    systemDark.onchange = () => setTheme(applyTheme());
  }, []);
  const flip = () => {
    localStorage.setItem(THEME_KEY, theme === "dark" ? "light" : "dark");
    setTheme(applyTheme());
  };
  return [theme, flip];
}

/** The value of one of the colours in base.css. */
export function color(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function applyTheme(): ThemeName {
  const chosen = localStorage.getItem(THEME_KEY);
  const theme = (chosen ? chosen === "dark" : systemDark.matches) ? "dark" : "light";
  document.documentElement.dataset.theme = theme;
  return theme;
}
