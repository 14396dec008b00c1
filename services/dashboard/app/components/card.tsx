import type { ComponentChildren } from "preact";

interface Props {
  title?: string;
  aside?: ComponentChildren;
  /** A state's word, which colours the edge. */
  tone?: string;
  children: ComponentChildren;
}

export function Card({ title, aside, tone = "", children }: Props) {
  return (
    <section class={`card ${tone && `toned ${tone}`}`} aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          <div class="aside">{aside}</div>
        </header>
      )}
      {children}
    </section>
  );
}
