// Writes partitions of orders, and schedules the job that joins them to their customers and loads the totals.
//   taskfleet dev examples/nightly-etl/tasks.ts
//   node dist/examples/nightly-etl/main.js /tmp/warehouse [PARTITIONS] [CRON]
// tasks.ts has a bug that one partition meets. Run a night now, mend the bug, save, and run only what failed:
//   taskfleet run nightly '"/tmp/warehouse"'
//   taskfleet retry --function extract --current
import { mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { schedule } from "taskfleet";
import { nightly } from "./tasks.js";

const [folder = "warehouse", partitions = "500", cron = "0 2 * * *"] = process.argv.slice(2);
const rows = (row: (n: number) => string) => Array.from({ length: 1000 }, (_, n) => `${row(n)}\n`).join("");

await mkdir(join(folder, "orders"), { recursive: true });
await writeFile(
  join(folder, "customers.tsv"),
  rows((n) => `customer-${n}\t${["FR", "JP", "KE", "PE"][n % 4]}`),
);
for (let partition = 0; partition < Number(partitions); partition++) {
  const amount = partition === 7 ? "1,250.00" : "12.50";
  await writeFile(
    join(folder, "orders", `${partition}.tsv`),
    rows((n) => `customer-${n}\t${amount}`),
  );
}

const next = await schedule("nightly", { cron }, nightly, resolve(folder));
console.log(`The first run is at ${next.toISOString()}`);
