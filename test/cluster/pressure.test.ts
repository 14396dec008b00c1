import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { flush, free, get, put, type Ref, ref } from "taskfleet";
import { expect } from "vitest";
import { CODE_OF_REASON } from "../../core/errors.js";
import { readInfo } from "../../services/store/connection.js";
import { echo, held, text } from "../fixtures/faults.js";
import type { Fleet } from "../harness/fleet.js";
import { untilLogged } from "../harness/outcomes.js";
import { scenario } from "../harness/scenario.js";
import { FULL_SIZE } from "../harness/size.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/faults.ts";
const MB = 2 ** 20;
const PIECE = 50_000;
const numbers = (length) => Array.from({ length }, (_, index) => index);

/** Puts through the bare API, which does not wait for room, until it is refused. */
async function fill({ api }: Fleet): Promise<{ ids: string[]; refusal: unknown }> {
  const ids: string[] = [];
  try {
    for (;;) {
      const value = { json: JSON.stringify("x".repeat(PIECE)) };
      for await (const { objectId } of api.stream("ObjectService", "Put", { value })) ids.push(objectId!);
    }
  } catch (refusal) {
    return { ids, refusal };
  }
}

scenario(
  "near Redis's ceiling submissions are refused and the SDK waits, while running work, reads and free go on",
  { entry, redisMemoryBytes: 24 * MB },
  async (fleet) => {
    const gate = fleet.path("gate");
    const gated = held.remote(fleet.path("log"), gate);
    // Together these results are twice what Redis can hold.
    const accepted = numbers(1000).map(() => text.remote(PIECE, gated));
    await flush();
    const { ids, refusal } = await fill(fleet);
    expect(refusal).toMatchObject({ reason: "STORE_FULL" });
    expect(CODE_OF_REASON.STORE_FULL).toBe(status.RESOURCE_EXHAUSTED);

    let admitted = false;
    const patient = Promise.all(numbers(60).map(() => put("y".repeat(PIECE)))).finally(() => (admitted = true));
    writeFileSync(gate, "");
    expect((await get(accepted)).every((value) => value.length === PIECE)).toBe(true);
    expect(await ref(ids[0]!).get()).toHaveLength(PIECE);
    expect(admitted).toBe(false);

    await fleet.api.call("ObjectService", "Free", { objectIds: ids });
    expect(await patient).toHaveLength(60);
  },
);

scenario(
  "a client that waits for room can free what takes it up",
  { entry, redisMemoryBytes: 16 * MB },
  async (fleet) => {
    const { ids } = await fill(fleet);
    const patient = get(numbers(20).map(() => echo.remote("y".repeat(PIECE))));
    const freed = free(ids.map((id) => ref(id)));
    expect(await Promise.race([patient, sleep(30_000, [], { ref: false })])).toHaveLength(20);
    await freed;
  },
);

scenario("a backlog is worked off even with Redis over its ceiling", { entry }, async (fleet) => {
  const gate = fleet.path("gate");
  const blockers = [0, 1].map(() => held.remote(fleet.path("log"), gate));
  await untilLogged(fleet.path("log"), 2);
  // Tasks that may run only once go one to a batch, so each needs a delivery of its own.
  const backlog: Ref[] = numbers(300).map((value) => echo.options({ crashRetries: 0 }).remote(value));
  await flush();
  await fleet.store.config("SET", "maxmemory", String(MB));
  writeFileSync(gate, "");
  expect(await get(backlog, { timeout: "60s" })).toEqual(numbers(300));
  await free([...blockers, ...backlog]);
  await until("released history is erased", async () => (await fleet.store.hlen("tf:{default}:rows")) === 0);
  await fleet.store.config("SET", "maxmemory", "0");
});

const [totalBytes, ceilingBytes] = FULL_SIZE ? [2048 * MB, 128 * MB] : [100 * MB, 24 * MB];

scenario(
  "consumed results pass through a Redis far smaller than they are",
  { entry, redisMemoryBytes: ceilingBytes },
  async (fleet) => {
    let [asked, received] = [0, 0];
    const start = performance.now();
    const consume = async () => {
      while (asked < totalBytes) {
        asked += PIECE;
        const { length } = await text.run(PIECE);
        received += length;
      }
    };
    await Promise.all(numbers(100).map(consume));
    expect(received).toBe(asked);
    expect(await readInfo(fleet.store, "errorstats")).not.toHaveProperty("errorstat_OOM");
    const peak = (await readInfo(fleet.store, "memory")).used_memory_peak_human;
    if (FULL_SIZE)
      console.log(`${received} bytes in ${Math.round(performance.now() - start)} ms; Redis's peak: ${peak}`);
  },
);
