import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { actor, getStream, putStream, type Ref, task } from "taskfleet";
import { range, sum } from "../workloads.js";

export const echo = task("echo", (value: number) => value);
export const total = task("total", (values: number[]) => sum(values) % 1_000_003);
export const lengthOf = task("length", (bytes: Buffer) => bytes.length);
export const count = task("count", (size: number) => range(size));
export const startTime = task("start-time", () => Date.now());
export const nap = task("nap", (ms: number) => sleep(ms, ms));
export const variants = range(50).map((n) => task(`variant-${n}`, (value: number) => value + n));

export const spin = task("spin", (ms: number) => {
  for (const end = performance.now() + ms; performance.now() < end; );
  return ms;
});

export const BUDGET = { requests: 400, tokens: 100_000, perMs: 2000 };

export const callApi = task(
  "call-api",
  {
    resources: { cpu: 0.01 },
    rateLimits: [
      { limit: BUDGET.requests, per: BUDGET.perMs },
      { limit: BUDGET.tokens, per: BUDGET.perMs, unit: "tokens" },
    ],
  },
  async (url: string) => (await fetch(url)).text(),
);

export const Durable = actor(
  "durable",
  { durable: true },
  class {
    constructor(public n: number) {}
    bump() {
      return ++this.n;
    }
  },
);

export const copyStream = task("copy-stream", async (bytes: Ref<Buffer>) => ({
  copy: await putStream(getStream(bytes)),
}));

export const check = task("check", (fail: boolean) => {
  if (fail) throw new Error("as asked");
});

/** Random, because nodes cache by content and would never move a second object of zeros. */
export const noise = task("noise", (size: number, ..._inputs: Buffer[]) => sleep(20, randomBytes(size)));
