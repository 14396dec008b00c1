// Every task is submitted by its own `remote` call, with default options.
import { get, placementGroup, put, type Ref } from "taskfleet";
import { MIB, nextRow, range, SMALL_OBJECT_BYTES, STENCIL_WIDTH } from "../../workloads.js";
import type { Repeat } from "../serve.js";
import { add, blend, burn, Counter, echo, fib, sumPages } from "./tasks.js";

type Input = number | Ref<number>;

async function startedCounter() {
  const counter = await Counter.create();
  await counter.echo.run(0);
  return counter;
}

let sharedCounter: ReturnType<typeof startedCounter> | undefined;

export const REPEATS: Record<string, Repeat> = {
  independent: (size, seed, timed) => timed(() => get(range(size, seed).map((value) => echo.remote(value)))),

  "round-trip": (_, seed, timed) => timed(async () => [await echo.remote(seed).get()]),

  chain: (size, seed, timed) =>
    timed(() => get([range(size - 1).reduce((last) => add.remote(last, 1), add.remote(seed, 1))])),

  tree: (size, seed, timed) =>
    timed(() => {
      let level = range(size, seed).map((value) => echo.remote(value));
      while (level.length > 1) {
        const below = level;
        level = range(below.length / 2).map((at) => add.remote(below[2 * at] as Input, below[2 * at + 1] as Input));
      }
      return get(level);
    }),

  stencil: (size, seed, timed) =>
    timed(() => {
      const step = (row: Input[]) => nextRow(row, (left, middle, right) => blend.remote(left, middle, right));
      return get(range(size - 1).reduce(step, step(range(STENCIL_WIDTH, seed))));
    }),

  cpu: (size, seed, timed) => timed(() => get(range(size, seed).map((value) => burn.remote(value)))),

  nested: (size, seed, timed) => timed(() => get([fib.remote(size, seed)])),

  async "small-objects"(size, seed, timed) {
    const objects = range(size, seed).map((value) => Buffer.from(String(value).padStart(SMALL_OBJECT_BYTES, "0")));
    const fetched = await timed(async () => get(await Promise.all(objects.map((content) => put(content)))));
    return fetched.map((content) => Number(content.toString()));
  },

  async "actor-pipeline"(size, seed, timed) {
    const counter = await startedCounter();
    return timed(() => get(range(size).map(() => counter.count.remote(seed)))).finally(() => counter.kill());
  },

  async "actor-round-trip"(_, seed, timed) {
    const counter = await (sharedCounter ??= startedCounter());
    return timed(async () => [await counter.echo.remote(seed).get()]);
  },

  "placement-group": (size, _, timed) =>
    timed(async () => {
      let placed = 0;
      for (let made = 0; made < size; made++) {
        const group = await placementGroup([{ cpu: 1 }]);
        if (await group.wait("10s")) placed++;
        await group.remove();
      }
      return [placed];
    }),

  "large-object"(size, seed, timed) {
    const content = Buffer.alloc(size * MIB, (seed % 255) + 1);
    return timed(async () => [await sumPages.remote(await put(content)).get()]);
  },
};
