import { createRequire } from "node:module";

export interface ProgressBar {
  /** The total may be unknown. */
  draw(done: number, total: number | undefined): void;
  stop(): void;
}

/** A bar on standard error, or nothing if that is no terminal. */
export function progressBar(noun: string): ProgressBar | undefined {
  if (!process.stderr.isTTY) return undefined;
  const { SingleBar } = createRequire(import.meta.url)("cli-progress") as typeof import("cli-progress");
  let bar: InstanceType<typeof SingleBar> | undefined;
  return {
    draw(done, total) {
      if (bar) return bar.update(done);
      const format = `${total === undefined ? "{value}" : "{bar} {value}/{total}"} ${noun}, {duration_formatted}`;
      // Without `linewrap` the bar changes the terminal's mode, which an exit by signal would leave changed.
      bar = new SingleBar({ format, clearOnComplete: true, linewrap: true });
      bar.start(total ?? Number.MAX_SAFE_INTEGER, done);
    },
    stop: () => bar?.stop(),
  };
}
