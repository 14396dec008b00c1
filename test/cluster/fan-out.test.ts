import { writeFileSync } from "node:fs";
import { flush, get, getTask, inout, ref, sequence, wait } from "taskfleet";
import { expect, test } from "vitest";
import { count, echo, held, host } from "../fixtures/faults.js";
import { sharedFleet } from "../harness/fleet.js";
import { reasonOf, untilLogged } from "../harness/outcomes.js";
import { FULL_SIZE } from "../harness/size.js";
import { until } from "../harness/until.js";

// Even the smaller size takes several scripts. Only the full one is timed.
const SIZE = FULL_SIZE ? 100_000 : 5000;
const LONGEST_MS = 50;

const fleet = sharedFleet({ entry: "test/fixtures/faults.ts" });
const many = <T>(make: (at: number) => T) => Array.from({ length: SIZE }, (_, at) => make(at));

/** A test in which no Redis command may take long. */
function bounded(title: string, body: () => Promise<void>): void {
  test(title, async () => {
    await fleet.store.config("SET", "slowlog-max-len", "100000", "slowlog-log-slower-than", "1000");
    await fleet.store.slowlog("RESET");
    await body();
    await until("no chore is left", async () => !(await fleet.store.exists("tf:{default}:chores")));
    if (!FULL_SIZE) return;
    const entries = (await fleet.store.slowlog("GET", -1)) as [number, number, number, string[]][];
    // FCALL's arguments are the library, the number of keys, the prefix and the script.
    const byScript = new Map<string, number[]>();
    for (const [, , us, [command, , , , script]] of entries.toSorted((a, b) => b[2] - a[2])) {
      const name = command === "fcall" ? script! : command!;
      if (!byScript.has(name)) byScript.set(name, []);
      byScript.get(name)!.push(us / 1000);
    }
    const lines = [...byScript].map(
      ([name, ms]) => `${name}: ${ms[0]} ms, median ${ms[ms.length >> 1]} of ${ms.length}`,
    );
    console.log(`The longest commands, of those over 1 ms:\n${lines.slice(0, 5).join("\n")}`);
    expect([...byScript.values()][0]![0]).toBeLessThan(LONGEST_MS);
  });
}

bounded("one task wakes any number of dependants, in steps", async () => {
  const root = held.remote(fleet.path("log"), fleet.path("wake"));
  const dependants = many((at) => echo.remote(at, root));
  await flush();
  writeFileSync(fleet.path("wake"), "");
  expect(await get(dependants)).toEqual(many((at) => at));
});

bounded("cancelling a task reaches any number of dependants, in steps", async () => {
  const root = held.remote(fleet.path("log"), fleet.path("never"));
  const dependants = many((at) => echo.remote(at, root));
  await flush();
  await root.cancel();
  await wait(dependants, { count: SIZE });
  expect((await getTask(dependants.at(-1)!)).state).toBe("TASK_STATE_CANCELLED");
});

bounded("one request cancels any number of queued tasks, in steps", async () => {
  const blockers = [0, 1].map(() => held.remote(fleet.path("busy"), fleet.path("unblock")));
  await untilLogged(fleet.path("busy"), 2);
  const ids = many((at) => echo.remote(at).id);
  await flush();
  expect(await fleet.api.call("TaskService", "Cancel", { ids })).toEqual({ cancelled: SIZE });
  writeFileSync(fleet.path("unblock"), "");
  expect(await count.run([...blockers, echo.remote("behind them all")])).toBe(3);
});

bounded("cancelling a parent reaches any number of children, in steps", async () => {
  const parent = host.remote(fleet.path("children"), SIZE);
  const [last] = await untilLogged(fleet.path("children"));
  await parent.cancel();
  expect(await reasonOf(ref(last!))).toBe("TASK_CANCELLED");
});

bounded("a sequence of any length is stored and run, in steps", async () => {
  const steps = sequence();
  const chains = Array.from({ length: 1000 }, (_, at) => steps.variable(`v${at}`, at));
  many((at) => steps.call(echo, inout(chains[at % chains.length]!)));
  expect(await steps.run()).toEqual(Object.fromEntries(chains.map((_, at) => [`v${at}`, at])));
});
