// What "./tasks.js" is to a page that has no block named tasks.ts.
import { task } from "taskfleet";

export const add = task("add", (a: number, b: number) => a + b);
export const double = task("double", (n: number) => 2 * n);
export const embed = task("embed", async (text: string) => [text.length]);
export const etl = task("etl", (_database: string) => {});
export const price = task("price", (cart: string[]) => cart.length);
export const train = task("train", (shard: number) => shard);
