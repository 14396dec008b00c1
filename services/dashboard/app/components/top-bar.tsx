import { call } from "../api.js";
import { go, href } from "../route.js";
import type { ThemeName } from "../theme.js";

interface Props {
  paused: boolean;
  onPause(this: void, paused: boolean): void;
  theme: ThemeName;
  onFlipTheme(this: void): void;
}

export function TopBar({ paused, onPause, theme, onFlipTheme }: Props) {
  return (
    <header class="top-bar">
      <form
        role="search"
        onSubmit={(event) => {
          event.preventDefault();
          const input = event.currentTarget.elements[0] as HTMLInputElement;
          void find(input.value.trim());
          input.value = "";
          input.blur();
        }}
      >
        <input
          id="search"
          type="search"
          aria-label="Find a task"
          placeholder="Find a task by ID, function, name or key"
        />
        <kbd aria-hidden="true">/</kbd>
      </form>
      <button type="button" title={paused ? "Resume updates" : "Pause updates"} onClick={() => onPause(!paused)}>
        <i class={`dot ${paused ? "cancelled" : "done"}`} /> {paused ? "Paused" : "Live"}
      </button>
      <button type="button" onClick={onFlipTheme}>
        {theme === "dark" ? "Light" : "Dark"} theme
      </button>
      <a class="button primary" href={href("call")}>
        Call a function
      </a>
    </header>
  );
}

/** Opens the one task whose ID starts with the text, or else lists what matches. */
async function find(text: string): Promise<void> {
  const resolved = /^[0-9a-f]{4,40}$/i.test(text)
    ? await call("OperationsService", "ResolveId", { prefix: text.toLowerCase() }).catch(() => undefined)
    : undefined;
  if (resolved) go("task", { id: resolved.taskId });
  else go("tasks", { search: text });
}
