// The five jobs of examples/, run as their headers say. With FULL_SIZE=1: at full size, from the installed package.
import { cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import sharp from "sharp";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type { TestFleet, TestFleetOptions } from "../../testing/index.js";
import { hasNoBrowser, sharedBrowser } from "../harness/browser.js";
import { Collector } from "../harness/collector.js";
import { installInto } from "../harness/package.js";
import { Program, ROOT } from "../harness/processes.js";
import { scratchFolders } from "../harness/projects.js";
import { FULL_SIZE } from "../harness/size.js";
import { until } from "../harness/until.js";

const scratch = scratchFolders();
const project = FULL_SIZE ? scratch({ "package.json": { type: "module" } }) : ROOT;
const timeout = FULL_SIZE ? 600_000 : 60_000;
let fleet: TestFleet;

beforeAll(async () => {
  if (!FULL_SIZE) return;
  await installInto(project, "tarball", "sharp");
  for (const path of ["examples", "dist/examples"]) cpSync(join(ROOT, path), join(project, path), { recursive: true });
}, 300_000);

const tasksOf = (job: string) => join(project, "examples", job, "tasks.ts");

async function deploy(entry: string, options?: TestFleetOptions): Promise<void> {
  const { startFleet } = createRequire(join(project, "package.json"))("taskfleet/testing");
  fleet = await startFleet(entry, options);
  onTestFinished(() => fleet.stop());
}

function start(script: string, args: unknown[], env = {}): Program {
  const options = { cwd: project, env: { TASKFLEET_ADDRESS: fleet.address, ...env } };
  const program = new Program([`dist/examples/${script}.js`, ...args.map(String)], options);
  onTestFinished(() => program.stop("SIGKILL").then(() => {}));
  return program;
}

async function timed<T>(what: string, work: () => Promise<T>): Promise<T> {
  const startedAt = performance.now();
  const result = await work();
  if (FULL_SIZE) console.log(`${what}: ${((performance.now() - startedAt) / 1000).toFixed(1)} s`);
  return result;
}

async function finish(script: string, args: unknown[]): Promise<string> {
  const program = start(script, args);
  expect(await timed(script, () => program.exited), program.stderr).toBe(0);
  return program.stdout;
}

const list = async (...filter: string[]) => JSON.parse(await fleet.command("ls", "--json", "-n", "100000", ...filter));
const untilIdle = () =>
  until("all tasks have ended", async () => (await list("--state", "waiting,scheduled,running")).length === 0);

test("thumbnails: a corrupt file fails alone, and image bytes stay out of Redis", { timeout }, async () => {
  const count = FULL_SIZE ? 2000 : 12;
  const [photos, out, data] = [scratch({}), scratch({}), scratch({})];
  await deploy(tasksOf("thumbnails"), { flags: ["--data", data] });
  await finish("thumbnails/generate", [photos, count]);
  await finish("thumbnails/main", [photos, out]);

  const manifest = JSON.parse(readFileSync(join(out, "manifest.json"), "utf8"));
  expect(manifest).toHaveLength(count);
  expect(manifest.filter((entry) => !entry.sizes)).toEqual([
    { name: `${count / 2}.jpg`, error: expect.stringContaining("threw Error") },
  ]);
  for (const { sizes } of manifest.filter((entry) => entry.sizes)) {
    const found = await Promise.all(sizes.map(({ file }) => sharp(join(out, file)).metadata()));
    expect(found.map(({ width, height }) => `${width}x${height}`)).toEqual(["64x48", "256x192", "640x480"]);
  }

  const files = readdirSync(join(data, "redis"), { recursive: true, withFileTypes: true });
  const log = files.filter(({ name }) => /\.(aof|rdb)$/.test(name));
  const written = Buffer.concat(log.map((file) => readFileSync(join(file.parentPath, file.name))));
  const jpegStart = readFileSync(join(photos, "0.jpg")).subarray(0, 6);
  expect(written.includes("thumbnails")).toBe(true);
  expect([written.includes(jpegStart), written.includes(jpegStart.toString("base64"))]).toEqual([false, false]);
});

test("embeddings: the budgets hold, and Ctrl-C and a second run repeat no call", { timeout }, async () => {
  const [count, requests, tokens] = FULL_SIZE ? [100_000, 2000, 50_000] : [600, 250, 6000];
  await deploy(tasksOf("embeddings"));
  const [api] = await start("embeddings/api", [0, requests, tokens]).line(/http:\S+/);
  const usage = async () => (await fetch(`${api}/usage`)).json();

  const first = start("embeddings/main", [count, api]);
  await timed("embeddings/main, until Ctrl-C", () => first.line(new RegExp(`"index":${Math.floor(count / 30)},`)));
  await first.stop("SIGINT");
  expect(first.child.signalCode).toBe("SIGINT");

  const lines = (await finish("embeddings/main", [count, api])).trim().split("\n");
  expect(new Set(lines.map((line) => JSON.parse(line).index)).size).toBe(count);
  expect(lines).toHaveLength(count);
  expect(await usage()).toEqual({ served: count, repeated: 0, refused: 0 });
});

test("nightly ETL: once the bug is fixed and deployed, only the failed branch runs again", { timeout }, async () => {
  const partitions = FULL_SIZE ? 500 : 12;
  const source = readFileSync(tasksOf("nightly-etl"), "utf8");
  const [entry, warehouse] = [join(scratch({ "tasks.ts": source }), "tasks.ts"), scratch({})];
  await deploy(entry);
  await finish("nightly-etl/main", [warehouse, partitions, "* * * * * *"]);
  await until("the schedule has fired", async () => (await list("--function", "nightly")).length > 0);
  await fleet.command("schedules", "delete", "nightly");
  await untilIdle();

  // A second tick may have come before the schedule was deleted.
  const before = await list();
  const nights = before.filter((task) => task.function === "nightly");
  const failed = before.filter((task) => task.failureReason);
  expect(before).toHaveLength(nights.length * (2 * partitions + 3));
  const branch = nights.flatMap(() => ["extract", "joinCountries", "load", "nightly"]).sort();
  expect(failed.map((task) => task.function).sort()).toEqual(branch);
  if (FULL_SIZE) console.log(`a night: ${nights[0].endedAtMs - nights[0].submittedAtMs} ms`);

  writeFileSync(`${entry}.new`, source.replace("Number(amount)", 'Number(amount.replaceAll(",", ""))'));
  renameSync(`${entry}.new`, entry);
  await until(
    "dev has deployed the fix",
    async () => JSON.parse(await fleet.command("deployments", "--json")).length > 1,
  );
  const revenue = await timed("the retry", async () => {
    await fleet.command("retry", "--function", "extract", "--current");
    return JSON.parse(await fleet.command("get", nights[0].id));
  });
  const cents = 250 * (1250 * (partitions - 1) + 125_000);
  expect(revenue).toEqual({ FR: cents, JP: cents, KE: cents, PE: cents });
  const loaded = readdirSync(warehouse).find((name) => /^revenue-.*json$/.test(name));
  expect(JSON.parse(readFileSync(join(warehouse, loaded!), "utf8"))).toEqual(revenue);

  await untilIdle();
  const starts = new Map(before.map((task) => [task.id, task.startedAtMs]));
  const ranAgain = (await list()).filter((task) => task.startedAtMs !== starts.get(task.id));
  expect(ranAgain.map((task) => task.function).sort()).toEqual(branch.filter((name) => name !== "nightly"));
});

test("parameter search: the worse half is cancelled each round, and the best outlives the fleet", {
  timeout,
}, async () => {
  const [trials, rows] = FULL_SIZE ? [500, 1_000_000] : [32, 50_000];
  const flags = ["--data", scratch({})];
  await deploy(tasksOf("parameter-search"), { flags });
  const printed = await finish("parameter-search/main", [trials, rows]);

  const rounds = [...printed.matchAll(/kept (\d+) of \d+, lowest loss (\S+)/g)];
  const kept = FULL_SIZE ? [250, 125, 63, 32, 16, 8, 4, 2, 1] : [16, 8, 4, 2, 1];
  expect(rounds.map((round) => Number(round[1]))).toEqual(kept);
  const best = JSON.parse(printed.split("best:")[1]!);
  expect(best.loss).toBe(Math.min(...rounds.map((round) => Number(round[2]))));

  // Later rounds fill idle CPUs, so a few tasks of a trial may have run by the time that it is dropped.
  const tasks = await list("--function", "train");
  const [done, needed] = [tasks.filter((task) => !task.failureReason).length, 2 * kept.reduce((a, b) => a + b)];
  if (FULL_SIZE) console.log(`${done} of ${tasks.length} tasks ran; about ${needed} were needed`);
  expect(tasks).toHaveLength(trials * kept.length);
  expect(tasks.filter((task) => task.failureReason === "TASK_CANCELLED").length).toBeGreaterThan(0);
  expect(await list("--state", "waiting,scheduled,running", "--function", "train")).toEqual([]);

  await fleet.stop();
  await deploy(tasksOf("parameter-search"), { flags });
  const ask = `import { Leader } from "./dist/examples/parameter-search/tasks.js";
    console.log(JSON.stringify(await (await Leader.named("best-model")).best.run()));`;
  const asking = new Program(["--input-type=module", "-e", ask], {
    cwd: project,
    env: { TASKFLEET_ADDRESS: fleet.address },
  });
  expect(JSON.parse((await asking.line(/.+\n/))[0])).toEqual(best);
});

describe.skipIf(hasNoBrowser)("report server", () => {
  const open = sharedBrowser();

  test("a double click runs once, progress resumes after a reload, and all is one trace", { timeout }, async () => {
    const months = FULL_SIZE ? 240 : 24;
    const collector = await new Collector().start();
    onTestFinished(() => collector.stop());
    await deploy(tasksOf("report-server"), { env: collector.env });
    const [site] = await start("report-server/main", [0, months], collector.env).line(/http:\S+/);
    const page = await open(site);
    const shown = async () => Number(await page.getAttribute("progress", "value"));

    // The last task is held, so that the report is still being made at the reload.
    await fleet.command("pause", "render");
    await timed("a report", async () => {
      // A browser may drop the first of two quick requests, so that one is made here.
      const first = await fetch(site + (await page.getAttribute("form", "action")), { method: "POST" });
      await page.click("button");
      await page.waitForURL(first.url);
      const before = await until("there is progress", shown);
      await page.reload();
      expect(await until("there is progress again", shown)).toBeGreaterThanOrEqual(before);
      await fleet.command("resume", "render");
      await until("the report is shown", () => page.textContent("pre"), timeout);
    });
    expect((await page.textContent("pre"))!.split("\n")).toHaveLength(months + 1);
    expect(await list()).toHaveLength(months + 2);

    const named = (prefix: string) => collector.spans.filter(({ name }) => name.startsWith(prefix));
    await until("all is exported", () => named("run ").length === months + 2 && named("POST").length === 2);
    const rootOf = (span) =>
      span.parentSpanId ? rootOf(collector.spans.find((one) => one.spanId === span.parentSpanId)) : span;
    const roots = await until("every span has its parent", () => new Set(named("run ").map(rootOf)));
    expect([...roots].map(({ name }) => name)).toEqual(["POST /reports"]);
  });
});
