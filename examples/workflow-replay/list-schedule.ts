import type { TraceTask } from "./trace.js";

/**
 * How many seconds an ideal list schedule takes: starting a task and moving a file cost nothing, and a free slot
 * takes the ready task with the longest path still ahead of it. `tasks` come after their parents.
 */
export function idealSeconds(tasks: readonly TraceTask[], slots: number): number {
  const entries = new Map(
    tasks.map((task) => [task.id, { task, missing: task.parents.length, ahead: 0, children: [] as string[] }]),
  );
  for (const entry of [...entries.values()].reverse()) {
    entry.ahead += entry.task.runtimeSeconds;
    for (const id of entry.task.parents) {
      const parent = entries.get(id);
      if (!parent) continue;
      parent.ahead = Math.max(parent.ahead, entry.ahead);
      parent.children.push(entry.task.id);
    }
  }

  const ready = [...entries.values()].filter(({ missing }) => missing === 0);
  const running: { finish: number; children: string[] }[] = [];
  let now = 0;
  while (ready.length + running.length > 0) {
    ready.sort((a, b) => b.ahead - a.ahead);
    for (const { task, children } of ready.splice(0, slots - running.length)) {
      running.push({ finish: now + task.runtimeSeconds, children });
    }
    now = running.sort((a, b) => b.finish - a.finish).at(-1)?.finish ?? now;
    while (running.at(-1)?.finish === now) {
      for (const id of running.pop()?.children ?? []) {
        const child = entries.get(id);
        if (child && --child.missing === 0) ready.push(child);
      }
    }
  }
  return now;
}
