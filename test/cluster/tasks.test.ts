import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { byRef, connect, FleetError, flush, get, getTask, pause, put, ref, remote, schedule, wait } from "taskfleet";
import { describe, expect, test } from "vitest";
import {
  add,
  boom,
  callsUnknown,
  countDown,
  divide,
  echo,
  fib,
  gated,
  idOf,
  invert,
  logged,
  nestedObjects,
  push,
  range,
  returnsFunction,
  spin,
  sum,
  whereAmI,
} from "../fixtures/tasks.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";

const entry = "test/fixtures/tasks.ts";
const numbers = (count) => Array.from({ length: count }, (_, index) => index);

describe("on one worker", () => {
  const fleet = sharedFleet({ entry });

  test("a call returns its result, and a result can be an argument", async () => {
    const three = add.remote(1, 2);
    expect(await add.remote(three, three).get()).toBe(6);
    expect(await add.run(20, 22)).toBe(42);
    expect(await ref(three.id.toUpperCase()).get()).toBe(3);
    expect("then" in three).toBe(false);
  });

  test("a Ref stands for its value inside arrays and objects, and byRef passes the Ref itself", async () => {
    const [one, two] = [add.remote(0, 1), await put(2)];
    const when = new Date(5);
    expect(await echo.run({ list: [one, { two }], when })).toEqual({ list: [1, { two: 2 }], when });
    expect(await idOf.run(byRef(one))).toBe(one.id);
  });

  test("values come back as they went", async () => {
    const value = {
      big: 2n ** 70n,
      map: new Map([[1, new Set([Number.NaN])]]),
      bytes: Buffer.from("é"),
      zero: -0,
      none: undefined,
    };
    expect(await echo.run(value)).toStrictEqual(value);
    expect(await get([echo.remote(undefined), echo.remote(""), echo.remote(Buffer.alloc(0))])).toEqual([
      undefined,
      "",
      Buffer.alloc(0),
    ]);
  });

  test("a task that changes its argument changes no one else's", async () => {
    const list = await put([1, 2]);
    expect(await get(numbers(300).map((item) => push.remote(list, item)))).toEqual(numbers(300).map(() => 3));
  });

  test("several returns are several objects", async () => {
    const [quotient, remainder] = divide.remote(17, 5);
    expect(await add.run(quotient, remainder)).toBe(5);
    expect(await divide.run(9, 2)).toEqual([4, 1]);
    expect(await get(range.options({ returns: 3000 }).remote(3000))).toEqual(numbers(3000));
    await expect(range.options({ returns: 3 }).run(2)).rejects.toThrow("has 3 returns, and it returned an array of 2");
    await expect(remote("divide").run(1, 1)).rejects.toThrow("is deployed with 2 returns");
  });

  test("one task takes 10,000 results as arguments", async () => {
    expect(await sum.run(numbers(10_000).map((n) => add.remote(n, 0)))).toBe(49_995_000);
  });

  test("a task's error is the cause, with a source-mapped stack, and reaches its dependants", async () => {
    const failed = boom.remote("no good");
    const error = await failed.get().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(FleetError);
    expect(error).toMatchObject({
      reason: "TASK_FAILED",
      cause: { name: "RangeError", message: "no good", code: "E_BOOM" },
    });
    expect(error.cause.stack).toMatch(/fixtures\/tasks\.ts:\d+/);

    const late = add.remote(add.remote(failed, 1), 1);
    const early = add.remote(add.remote(boom.remote("later"), 1), 1);
    await expect(late.get()).rejects.toMatchObject({
      reason: "DEPENDENCY_FAILED",
      taskId: error.taskId,
      cause: { message: "no good" },
    });
    await expect(early.get()).rejects.toThrow(/boom .* threw RangeError: later/);
  });

  test("the stack of a failure has the caller's line", async () => {
    async function theCaller() {
      await boom.run("no good");
    }
    await expect(theCaller()).rejects.toMatchObject({ stack: expect.stringContaining("at async theCaller") });
  });

  test("a diamond runs its root once, 1,000 times over, with submission racing completion", async () => {
    const file = fleet.path("roots");
    const tips = [];
    for (const n of numbers(1000)) {
      const root = logged.remote(file, n);
      if (n % 3 > 0) await flush();
      const left = add.remote(root, 1);
      if (n % 3 > 1) await flush();
      tips.push(add.remote(left, add.remote(root, 2)));
    }
    expect(await get(tips)).toEqual(numbers(1000).map((n) => 2 * n + 3));
    expect(
      readFileSync(file, "utf8")
        .trim()
        .split("\n")
        .map(Number)
        .sort((a, b) => a - b),
    ).toEqual(numbers(1000));
  });

  test("a long chain and a stencil give the values of running them in order", async () => {
    let link = add.remote(0, 0);
    for (const _ of numbers(3000)) link = add.remote(link, 1);
    expect(await link.get()).toBe(3000);

    const step = (row, combine) => row.map((cell, at) => combine([row[(at + 7) % 8], cell, row[(at + 1) % 8]]));
    let [refs, plain] = [numbers(8).map((n) => add.remote(n, 0)), numbers(8)];
    for (const _ of numbers(30)) [refs, plain] = [step(refs, sum.remote), step(plain, sum.local)];
    expect(await get(refs)).toEqual(plain);
  });

  test("a task that returns a Ref resolves to that Ref's value", async () => {
    expect(await countDown.run(50)).toBe("liftoff");
    expect(await echo.run(countDown.remote(3))).toBe("liftoff");
    await expect(echo.run(byRef(boom.remote("behind")))).rejects.toMatchObject({ cause: { message: "behind" } });
  });

  test("put, get and wait work inside a task, large objects included", async () => {
    const result = await nestedObjects.run(3_000_000);
    expect(result).toMatchObject({
      ready: 1,
      first: 248,
      length: 3_000_000,
      id: expect.stringMatching(/^[0-9a-f]{40}$/),
    });
  });

  test("a 100 MB argument and result work, and stay out of Redis", async () => {
    const bytes = randomBytes(100 * 2 ** 20);
    const expected = invert.local(Buffer.from(bytes));
    const result = invert.remote(bytes);
    bytes.fill(0);
    expect((await result.get()).equals(expected)).toBe(true);
    expect(Number((await fleet.store.info("memory")).match(/used_memory:(\d+)/)[1])).toBeLessThan(50 * 2 ** 20);
  });

  test("wait returns ready and pending in input order, and a timeout ends only the wait", async () => {
    const gate = fleet.path("wait");
    const refs = [gated.remote(gate, 0), add.remote(1, 0), boom.remote("ready too")];
    expect(await wait(refs, { count: 2 })).toEqual({ ready: [refs[1], refs[2]], pending: [refs[0]] });
    const anew = refs.map(({ id }) => ref(id));
    expect(await wait(anew, { count: 3, timeout: 0 })).toEqual({ ready: [anew[1], anew[2]], pending: [anew[0]] });
    await expect(refs[0].get({ timeout: 20 })).rejects.toMatchObject({ reason: "WAIT_TIMED_OUT" });
    writeFileSync(gate, "");
    expect(await refs[0].get()).toBe(0);
  });

  test("one slow call of a quick function holds up none of the other 1,999", async () => {
    await get(numbers(2000).map((n) => spin.remote(n)));
    const gate = fleet.path("slow");
    const refs = numbers(2000).map((n) => spin.remote(n, n === 1100 ? gate : undefined));
    expect(await get(refs.toSpliced(1100, 1), { timeout: "3s" })).toEqual(numbers(2000).toSpliced(1100, 1));
    writeFileSync(gate, "");
    expect(await refs[1100].get()).toBe(1100);
    expect((await getTask(refs[1101])).attempts).toHaveLength(1);
  });

  test("bad input gets a message that names the cause", async () => {
    await expect(remote("ad").run()).rejects.toThrow('No function "ad" is deployed. Did you mean "add"?');
    await expect(add.run(remote("ad").remote(), 1)).rejects.toMatchObject({ reason: "FUNCTION_NOT_DEPLOYED" });
    expect(() => ref("xyz")).toThrow('must be 40 hex digits, not "xyz"');
    await expect(ref("ab".repeat(20)).get()).rejects.toMatchObject({ reason: "UNKNOWN_REFERENCE" });
    await expect(wait([ref("ab".repeat(20))])).rejects.toMatchObject({ reason: "UNKNOWN_REFERENCE" });
    await expect(add.run(ref("ab".repeat(20)), 1)).rejects.toMatchObject({ reason: "UNKNOWN_REFERENCE" });
    expect(() => echo.remote({ list: [1, () => {}] })).toThrow("argument 0.list[1]");
    expect(() => add.options({ retrys: 1 })).toThrow('Did you mean "retries"?');
    // @ts-expect-error
    expect(() => add.options({ attempts: 1 })).toThrow(/no option "attempts"\.$/);
    await expect(returnsFunction.run()).rejects.toThrow("the result.handler");
  });

  test("a mistyped option is refused, and does not leave its default in force", async () => {
    const mistyped = {
      timeZone: () => schedule("nightly", { cron: "@daily", timezone: "Asia/Tokyo" } as never, add, 1, 2),
      ordered: () => echo.map([1], { orderd: true } as never).next(),
      perKey: () => add.options({ rateLimits: [{ limit: 1, per: "1s", perkey: true } as never] }),
      timeout: () => add.remote(1, 2).get({ timeoutMs: 1 } as never),
      limitKey: () => pause(add, { limitkey: "acme" } as never),
      namespace: () => connect({ address: fleet.address, nameSpace: "other" } as never),
    };
    for (const [name, call] of Object.entries(mistyped)) {
      await expect(async () => call()).rejects.toThrow(`Did you mean "${name}"?`);
    }
    await expect(pause(add, { limitKey: "" })).rejects.toThrow("A limit key must be");
  });

  test("a refusal that nobody awaits fails flush, or the task that made it", async () => {
    remote("nothing").remote();
    await expect(flush()).rejects.toMatchObject({ reason: "FUNCTION_NOT_DEPLOYED" });
    await expect(callsUnknown.run()).rejects.toThrow('No function "missing" is deployed');
  });
});

test("fib(15) by nested tasks finishes on one CPU with a bounded number of processes", async () => {
  const fleet = await ownFleet({ entry, workers: [["--cpus", "1"]] });
  expect(await fib.run(15)).toBe(610);
  expect(fleet.executors().length).toBeLessThanOrEqual(3);
});

test("two gateways and three workers share one load", async () => {
  const fleet = await ownFleet({ entry, gateways: 2, workers: [1, 2, 3].map(() => ["--cpus", "1"]) });
  const halves = [];
  for (const { address } of fleet.gateways) {
    fleet.connect({ address });
    halves.push(numbers(60).map(() => whereAmI.remote(30)));
    await flush();
  }
  const places = await get(halves.flat().map(({ id }) => ref(id)));
  expect(new Set(places.map((place) => place.taskId)).size).toBe(120);
  expect(new Set(places.map((place) => place.node))).toEqual(new Set(fleet.workers.map((worker) => worker.nodeId)));
});
