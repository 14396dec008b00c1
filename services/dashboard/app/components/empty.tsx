import type { ComponentChildren } from "preact";

/** Says what would be here, and with `code` how to make one. */
export function Empty({ title, code, children }: { title: string; code?: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {code && <pre>{code}</pre>}
    </div>
  );
}
