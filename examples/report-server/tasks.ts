import { setTimeout as sleep } from "node:timers/promises";
import { context, task } from "taskfleet";

/** Stands in for a slow query. */
const section = task("section", { resources: { cpu: 0.25 }, retries: 2 }, async (month: number) => {
  await sleep(250);
  return `Month ${month}: ${1000 + ((month * 7919) % 500)} orders`;
});

const render = task("render", (sections: string[]) => ["Orders by month", ...sections].join("\n"));

export const report = task("report", async (months: number) => {
  const numbers = Array.from({ length: months }, (_, n) => n + 1);
  const sections: string[] = [];
  for await (const { value } of section.map(numbers, { ordered: true })) {
    context().progress(sections.push(value), months);
  }
  return render.remote(sections);
});
