import { readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { context, task } from "taskfleet";

type Order = { customer: string; cents: number };
type Totals = Record<string, number>;

async function readRows(file: string): Promise<string[][]> {
  return (await readFile(file, "utf8"))
    .trim()
    .split("\n")
    .map((line) => line.split("\t"));
}

function sumByKey(pairs: [string, number][]): Totals {
  const totals = new Map<string, number>();
  for (const [key, cents] of pairs) totals.set(key, (totals.get(key) ?? 0) + cents);
  return Object.fromEntries(totals);
}

const readCountries = task("readCountries", async (file: string) =>
  Object.fromEntries((await readRows(file)).map(([customer = "", country = ""]) => [customer, country])),
);

const extract = task("extract", async (file: string) =>
  (await readRows(file)).map(([customer = "", amount = ""]): Order => {
    // The bug: one partition writes 1,250.00. The fix is amount.replaceAll(",", "").
    const cents = Math.round(Number(amount) * 100);
    if (Number.isNaN(cents)) throw new Error(`${file} has the amount ${amount}`);
    return { customer, cents };
  }),
);

const joinCountries = task("joinCountries", (orders: Order[], countries: Record<string, string>) =>
  sumByKey(orders.map(({ customer, cents }) => [countries[customer] ?? "unknown", cents])),
);

/** Safe to repeat: the file appears whole, or not at all. */
const load = task("load", async (file: string, partitions: Totals[]) => {
  const revenue = sumByKey(partitions.flatMap((totals) => Object.entries(totals)));
  const draft = `${file}.${context().taskId}`;
  await writeFile(draft, JSON.stringify(revenue));
  await rename(draft, file);
  return revenue;
});

/** Submits the night's graph, and ends with the result of its last task. All workers must reach the folder. */
export const nightly = task("nightly", async (folder: string) => {
  const day = (context().scheduledAt ?? new Date()).toISOString().slice(0, 10);
  const countries = readCountries.remote(join(folder, "customers.tsv"));
  const partitions = (await readdir(join(folder, "orders"))).sort().map((name) => {
    const orders = extract.remote(join(folder, "orders", name));
    return joinCountries.remote(orders, countries);
  });
  return load.remote(join(folder, `revenue-${day}.json`), partitions);
});
