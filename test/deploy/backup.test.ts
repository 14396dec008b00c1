import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { free, get, getTask, put, ref } from "taskfleet";
import { expect, test } from "vitest";
import { findRedis } from "../../services/host/embedded-redis/locate.js";
import { add, gated, invert, logged } from "../fixtures/tasks.js";
import { ownFleet } from "../harness/fleet.js";
import { runBlocks, shellBlocks } from "../harness/pages.js";
import { condaProgram } from "../harness/programs.js";

const rclone = condaProgram("rclone", "rclone");

test.skipIf(!rclone)("a restored backup resumes its unfinished work", async () => {
  const fleet = await ownFleet({ entry: "test/fixtures/tasks.ts" });
  const [gate, log, redisDir] = [fleet.path("gate"), fleet.path("log"), join(fleet.folder, "redis")];
  const redis = await findRedis(() => {});
  const env = {
    ...redis.env,
    PATH: [dirname(redis.command), dirname(rclone!), process.env.PATH].join(":"),
    RCLONE_CONFIG: "/dev/null",
    BACKUP: fleet.path("backup"),
    BLOBS: fleet.blobs,
    REDIS_DIR: redisDir,
    REDIS_URL: (await fleet.proxy()).redisUrl,
  };
  await fleet.store.config("SET", "repl-diskless-sync-delay", 0);

  const finished = logged.remote(log, 1);
  const running = gated.remote(gate, 20);
  const waiting = add.remote(finished, running);
  const large = await put(Buffer.alloc(1_000_000, 9));
  await finished.get();
  await expect.poll(() => getTask(running)).toMatchObject({ state: "TASK_STATE_RUNNING" });

  // Between the copy of Redis and that of the blobs, an object is freed, and the collector has time for two rounds.
  const [script] = shellBlocks("operations.md", "Taking a backup");
  const cut = script!.indexOf("rclone");
  await runBlocks([script!.slice(0, cut)], env);
  await free([large]);
  const later = await put("after the backup");
  await sleep(1200);
  await runBlocks([script!.slice(cut)], env);

  fleet.client.close();
  await Promise.all([...fleet.gateways, ...fleet.workers].map((server) => server.stop("SIGKILL")));
  await fleet.killRedis();
  for (const folder of [redisDir, fleet.blobs]) rmSync(folder, { recursive: true });
  mkdirSync(redisDir, { mode: 0o700 });
  await runBlocks(shellBlocks("operations.md", "Restoring"), env);
  await fleet.startRedis();
  await runBlocks(shellBlocks("operations.md", "Afterwards"), env);
  const [{ address }] = await Promise.all([fleet.addGateway(), fleet.addWorker()]);
  fleet.connect({ address });

  writeFileSync(gate, "");
  expect(await get(ref(waiting.id))).toBe(21);
  expect((await invert.run(ref(large.id))).subarray(0, 2)).toEqual(Buffer.of(246, 9));
  expect(readFileSync(log, "utf8")).toBe("1\n");
  await expect(get(ref(later.id))).rejects.toMatchObject({ reason: "UNKNOWN_REFERENCE" });
});
