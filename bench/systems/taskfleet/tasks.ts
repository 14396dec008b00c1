import { actor, get, type Task, task } from "taskfleet";
import { PAGE_BYTES, STENCIL_MODULUS, sum } from "../../workloads.js";
import { burnOneMs } from "../burn.js";

export const echo = task("echo", (value: number) => value);

export const pid = task("pid", () => process.pid);

export const add = task("add", (a: number, b: number) => a + b);

export const blend = task(
  "blend",
  (left: number, middle: number, right: number) => (left + middle + right) % STENCIL_MODULUS,
);

export const burn = task("burn", (value: number) => {
  burnOneMs();
  return value;
});

export const fib: Task<[number, number], Promise<number>> = task("fib", async (n: number, seed: number) =>
  n < 2 ? n + seed : sum(await get([fib.remote(n - 1, seed), fib.remote(n - 2, seed)])),
);

export const sumPages = task("sum-pages", (content: Buffer) => {
  let total = 0;
  for (let at = 0; at < content.length; at += PAGE_BYTES) total += content.readUInt8(at);
  return total;
});

export const Counter = actor(
  "counter",
  class {
    calls = 0;
    count(value: number) {
      return value + this.calls++;
    }
    echo(value: number) {
      return value;
    }
  },
);
