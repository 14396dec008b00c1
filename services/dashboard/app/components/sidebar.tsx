import { Fragment } from "preact";
import { hasToken, switchToken } from "../api.js";
import { MENU } from "../pages/index.js";
import { href } from "../route.js";
import { useSettings } from "../settings.js";

export function Sidebar({ current }: { current: string }) {
  const { namespace, role } = useSettings();
  const marked = current === "task" ? "tasks" : current;
  return (
    <nav class="sidebar" aria-label="Pages">
      <a class="brand" href={href("overview")}>
        <img src="icon.svg" alt="" width="22" height="22" /> taskfleet
      </a>
      {MENU.map(({ name, title, key, heading }) => (
        <Fragment key={name}>
          {heading && <span class="heading">{heading}</span>}
          <a href={href(name)} aria-current={name === marked ? "page" : undefined}>
            {title} <kbd aria-hidden="true">g {key}</kbd>
          </a>
        </Fragment>
      ))}
      <footer>
        <label>
          Namespace
          <input
            defaultValue={namespace}
            readOnly={hasToken()}
            onChange={({ currentTarget }) => location.assign(`?namespace=${encodeURIComponent(currentTarget.value)}`)}
          />
        </label>
        {hasToken() && (
          <button type="button" onClick={() => switchToken(undefined)}>
            Sign out ({role})
          </button>
        )}
      </footer>
    </nav>
  );
}
