import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Queue } from "bullmq";
import { byRef, free, get, getTask, put, ref, wait } from "taskfleet";
import { describe, expect, test } from "vitest";
import {
  boxed,
  echo,
  firstByte,
  flaky,
  held,
  large,
  linesOf,
  logged,
  pair,
  patientParent,
} from "../fixtures/faults.js";
import { sharedFleet } from "../harness/fleet.js";
import { untilEmpty } from "../harness/leaks.js";
import { blobOf, reasonOf, untilLogged } from "../harness/outcomes.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/faults.ts";

describe("with the default retention", () => {
  const fleet = sharedFleet({ entry, workers: [["--cpus", "2", "--cache-size", "500KB"]] });
  const file = () => fleet.path(randomUUID());

  test("a freed object is an error at once, for readers and for new tasks, and its blob is deleted", async () => {
    const result = large.remote(file(), 1);
    await wait([result]);
    const blob = await blobOf(fleet, result);
    await free(result);
    expect(await reasonOf(ref(result.id))).toBe("OBJECT_EXPIRED");
    expect(await reasonOf(firstByte.remote(result))).toBe("OBJECT_EXPIRED");
    expect(await getTask(result)).toMatchObject({ state: "TASK_STATE_DONE", released: true });
    await until("its blob is gone", () => !existsSync(blob));
  });

  test("a freed object stays while an unfinished task needs it", async () => {
    const [gate, input] = [file(), await put("needed")];
    const reader = echo.remote(input, held.remote(file(), gate));
    await free(input);
    writeFileSync(gate, "");
    expect(await reader.get()).toBe("needed");
    expect(await reasonOf(input)).toBe("OBJECT_EXPIRED");
  });

  test("a freed object stays while a retained value refers to it", async () => {
    const box = boxed.remote("inside");
    const { inside } = await box.get();
    await free(inside);
    expect(await inside.get()).toBe("inside");
    await free(box);
    expect(await reasonOf(inside)).toBe("OBJECT_EXPIRED");
  });

  test("a freed child stays while its parent runs", async () => {
    const [log, gate] = [file(), file()];
    const parent = patientParent.remote(log, gate);
    const child = ref((await untilLogged(log))[0]!);
    await free(child);
    writeFileSync(gate, "");
    expect(await parent.get()).toBe("kept");
    expect(await reasonOf(child)).toBe("OBJECT_EXPIRED");
  });

  test("a task's returns go together, when all are freed", async () => {
    const [first, second] = pair.remote();
    await free(first);
    expect(await second.get()).toBe(2);
    await free(second);
    expect(await reasonOf(second)).toBe("OBJECT_EXPIRED");
  });

  test("delivery releases a result, unless it has a key", async () => {
    const call = (key) => fleet.api.call("TaskService", "Call", { function: "echo", args: [{ json: "1" }], key });
    const [keyed, plain] = [await call("kept"), await call(undefined)];
    await until("the plain one is released", async () => (await getTask(plain.taskId!)).released);
    expect(await ref(keyed.results![0]!.objectId!).get()).toBe(1);
  });

  test("a key still names its task after the result is freed", async () => {
    const log = file();
    const first = logged.options({ key: "freed" }).remote(log, 1);
    await first.get();
    await free(first);
    expect(await reasonOf(logged.options({ key: "freed" }).remote(log, 1))).toBe("OBJECT_EXPIRED");
    expect(linesOf(log)).toHaveLength(1);
  });

  test("a node keeps no more copies of large objects than its cache size", async () => {
    const fills = [1, 2, 3, 4, 5, 6, 7, 8];
    expect(await get(fills.map((fill) => firstByte.remote(large.remote(file(), fill))))).toEqual(fills);
    const folder = join(fleet.folder, "cache");
    const copies = () =>
      readdirSync(folder, { recursive: true }).filter((path) => /\/[0-9a-f]{64}$/.test(String(path)));
    await until("two copies of 200 KB are left", () => copies().length === 2);
  });

  test("cached calls share one run, from any client, and go by their arguments", async () => {
    const log = file();
    const cached = logged.options({ cache: "1h" });
    const first = Array.from({ length: 20 }, () => cached.remote(log, 1));
    expect(await get(first)).toEqual(Array(20).fill(1));
    await free(first);
    fleet.connect();
    expect([await cached.run(log, 1), await cached.run(log, 2), await logged.run(log, 1)]).toEqual([1, 2, 1]);
    expect(linesOf(log)).toEqual(["1", "2", "1"]);
  });

  test("the cache keeps no failure, and a cancellation stops only its own call", async () => {
    const [log, gate] = [file(), file()];
    expect(await reasonOf(flaky.options({ cache: "1h" }).remote(log, 1))).toBe("TASK_FAILED");
    expect(await flaky.options({ cache: "1h" }).run(log, 1)).toBe(0);
    const [first, second] = [0, 1].map(() => held.options({ cache: "1h" }).remote(log, gate));
    await first!.cancel();
    writeFileSync(gate, "");
    expect(await second!.get()).toBe(0);
  });

  test("the cache forgets a result after its time, and does not reach across deployments", async () => {
    const [brief, lasting] = [file(), file()];
    await until("it runs again", async () => {
      await logged.options({ cache: 200 }).run(brief, 1);
      return linesOf(brief).length > 1;
    });
    await logged.options({ cache: "1h" }).run(lasting, 1);
    await fleet.deploy("test/fixtures/tasks.ts");
    await logged.options({ cache: "1h" }).run(lasting, 1);
    expect(linesOf(lasting)).toHaveLength(2);
  });
});

describe("with a retention of one second", () => {
  const fleet = sharedFleet({ entry, gatewayFlags: ["--retention", "1s"] });
  const file = () => fleet.path(randomUUID());
  const untilExpired = (id) =>
    until("it has expired", () =>
      ref(id)
        .get()
        .then(
          () => false,
          (error) => error.reason === "UNKNOWN_REFERENCE",
        ),
    );

  test("a result expires after the retention, unless an unfinished task needs it", async () => {
    const [gate, start] = [file(), Date.now()];
    const needed = echo.remote("needed");
    const reader = echo.remote(needed, held.remote(file(), gate));
    await needed.get();
    const unneeded = echo.remote("unneeded");
    await unneeded.get();
    await untilExpired(unneeded.id);
    expect(Date.now() - start).toBeGreaterThanOrEqual(1000);
    writeFileSync(gate, "");
    expect(await reader.get()).toBe("needed");
  });

  test("a key can be used again when its task has expired", async () => {
    const log = file();
    const first = logged.options({ key: "again" }).remote(log, 1);
    await first.get();
    await untilExpired(first.id);
    expect(await logged.options({ key: "again" }).run(log, 2)).toBe(2);
  });

  test("expiry leaves no record, blob, profile, key or cache entry behind", async () => {
    const failed = flaky.options({ retries: 1, backoff: 0 }).remote(file(), 9);
    const unserved = echo.options({ resources: { absent: 1 } }).remote(0);
    const refs = [
      failed,
      unserved,
      echo.remote(failed),
      echo.remote(byRef(boxed.remote(Buffer.alloc(100_000)))),
      large.options({ cache: 500, key: "all" }).remote(file(), 1, Buffer.alloc(100_000)),
      ...pair.remote(),
    ];
    await unserved.cancel();
    await wait(refs, { count: refs.length });
    expect(await fleet.store.exists("tf:{default}:rows", "tf:{default}:profiles")).toBe(2);
    await untilEmpty(fleet);
  });

  test("the queue of a node that is gone is removed, however late a job is added to it", async () => {
    const queue = new Queue("node-00000000", { connection: fleet.store, prefix: "tf:{default}:bull" });
    await queue.add("batch", null);
    await queue.close();
    await untilEmpty(fleet);
  });

  test("an upload that nothing names is deleted when its time is up", async () => {
    const { key } = await fleet.api.upload({ encoding: "raw", data: Buffer.alloc(100_000) });
    const path = join(fleet.blobs, "default", key!);
    expect(existsSync(path)).toBe(true);
    expect(await fleet.store.zadd("tf:{default}:unowned-blobs", "XX", "CH", Date.now() - 1000, key!)).toBe(1);
    await until("it is deleted", () => !existsSync(path));
  });
});
