import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir, totalmem } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { Redis } from "ioredis";
import { afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { findRedis } from "../../services/host/embedded-redis/locate.js";
import { startRedis } from "../../services/host/embedded-redis/start.js";

const built = (path) => JSON.stringify(new URL(`../../dist/services/host/${path}`, import.meta.url).href);
const socketOf = (url) => url.slice("unix://".length);
const eventually = (read) => expect.poll(read, { timeout: 10_000, interval: 10 });

let program;
let dataDir;
beforeAll(async () => {
  program = await findRedis(console.log);
});
beforeEach(() => {
  dataDir = mkdtempSync(join(tmpdir(), "tf-"));
  const made = dataDir;
  onTestFinished(() => rmSync(made, { recursive: true }));
});
afterEach(() => vi.unstubAllEnvs());

async function start(options = {}) {
  const redis = await startRedis({ dataDir, program, ...options });
  onTestFinished(() => redis.stop());
  return redis;
}

async function call(redis, command, ...args) {
  const client = new Redis({ path: socketOf(redis.url), enableReadyCheck: false, retryStrategy: null });
  return client.call(command, ...args).finally(() => client.disconnect());
}

/** Runs a script in a process group of its own, and returns it with the first line that it prints, as JSON. */
async function runScript(script) {
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], {
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");
  return { child, exited, printed: JSON.parse(String(await once(child.stdout, "data"))) };
}

const runOwner = () =>
  runScript(`
    import { startRedis } from ${built("embedded-redis/start.js")};
    process.on("SIGINT", () => console.log("draining"));
    console.log(JSON.stringify(await startRedis(${JSON.stringify({ dataDir, program })})));`);

async function isRunning(pid) {
  const { stdout } = await promisify(execFile)("ps", ["-o", "stat=", "-p", String(pid)]).catch((error) => error);
  return /^\s*[^Z\s]/.test(stdout);
}

describe("startRedis", () => {
  test("is durable, bounded, and reachable only by its user", async () => {
    const redis = await start();
    const setting = async (name) => Object.values(await call(redis, "CONFIG", "GET", name)).at(-1);
    expect(await setting("port")).toBe("0");
    expect(await setting("appendonly")).toBe("yes");
    expect(await setting("appendfsync")).toBe("always");
    expect(await setting("save")).toBe("");
    expect(await setting("maxmemory-policy")).toBe("noeviction");
    expect(await setting("client-output-buffer-limit")).toContain("pubsub 268435456 268435456");
    expect(Number(await setting("maxmemory"))).toBeGreaterThan(0);
    expect(Number(await setting("maxmemory"))).toBeLessThanOrEqual(totalmem() / 4);
    expect(statSync(dirname(socketOf(redis.url))).mode & 0o777).toBe(0o700);
  });

  test("refuses writes past the memory limit that it is given", async () => {
    const redis = await start({ maxMemoryBytes: 1000 });
    await expect(call(redis, "SET", "a", "1")).rejects.toThrow(/OOM/);
  });

  test("comes back after SIGKILL at the same URL, and only once its data is loaded", async () => {
    const first = await start();
    await call(first, "EVAL", "for i = 1, 300 do redis.call('SET', i, string.rep('x', 100)) end", "0");
    await call(first, "BGREWRITEAOF");
    await eventually(() => call(first, "INFO", "persistence")).toContain("aof_rewrite_in_progress:0");
    process.kill(first.pid, "SIGKILL");
    await first.exited;
    const slowLoad = ["--key-load-delay", "500", "--loading-process-events-interval-bytes", "1024"];
    const second = await start({ extraArgs: slowLoad });
    expect(second.url).toBe(first.url);
    expect(await call(second, "DBSIZE")).toBe(300);
  });

  test.each(["deep/".repeat(40), "my data #1 100% é"])("works in the folder %s", async (name) => {
    const options = { dataDir: join(dataDir, name) };
    const first = await start(options);
    onTestFinished(() => rmSync(dirname(socketOf(first.url)), { force: true }));
    expect(new URL(first.url).pathname).toBe(socketOf(first.url));
    await call(first, "SET", "a", "1");
    await expect(start(options)).rejects.toThrow(/in use/);
    await first.stop();
    const second = await start(options);
    expect(second.url).toBe(first.url);
    expect(await call(second, "GET", "a")).toBe("1");
  });

  test("of several starts at once on one folder, exactly one succeeds", async () => {
    const starts = await Promise.allSettled([start(), start(), start(), start()]);
    const refusal = { reason: "BAD_CONFIGURATION", message: expect.stringContaining(`${dataDir} is in use`) };
    expect(starts.flatMap((start) => start.reason ?? [])).toMatchObject([refusal, refusal, refusal]);
    expect(await call(starts.find((start) => start.value).value, "PING")).toBe("PONG");
  });

  test("outlasts Ctrl-C, and ends when its owner is killed", async () => {
    const { child, printed: redis } = await runOwner();
    process.kill(-Number(child.pid), "SIGINT");
    await once(child.stdout, "data");
    await expect(start()).rejects.toThrow(/in use/);
    expect(await call(redis, "PING")).toBe("PONG");
    process.kill(-Number(child.pid), "SIGKILL");
    await eventually(() => isRunning(redis.pid)).toBe(false);
  });

  test("starts straight after its last owner was killed, with nothing lost", async () => {
    const { child, exited, printed: orphan } = await runOwner();
    await call(orphan, "SET", "a", "1");
    child.kill("SIGKILL");
    await exited;
    const redis = await start();
    await eventually(() => isRunning(orphan.pid)).toBe(false);
    expect(await call(redis, "GET", "a")).toBe("1");
  });

  test("a failed start names the cause and frees the folder", async () => {
    await expect(start({ extraArgs: ["--no-such-setting", "1"] })).rejects.toThrow(/no-such-setting/);
    await expect(start({ program: { command: join(dataDir, "absent") } })).rejects.toThrow(/absent ENOENT/);
    writeFileSync(join(dataDir, "file"), "");
    await expect(start({ dataDir: join(dataDir, "file") })).rejects.toMatchObject({ reason: "BAD_CONFIGURATION" });
    expect(await call(await start(), "PING")).toBe("PONG");
  });
});

describe("guard", () => {
  const guarded = (then) => `
    import { spawn } from "node:child_process";
    import { guard } from ${built("guard.js")};
    process.on("SIGUSR2", () => { ${then} });
    const child = spawn("sh", ["-c", "sleep 60 & echo $!; wait"], { detached: true, stdio: ["ignore", 1, "ignore"] });
    child.unref();
    const fire = guard(child.pid, "SIGKILL");
    const timer = setInterval(() => {}, 1000);`;

  test.each([
    ["is killed", "process.kill(process.pid, 'SIGKILL')", true],
    ["runs out of work", "clearInterval(timer)", true],
    ["fires it", "fire(); fire()", false],
  ])("ends a child's whole group when the owner %s", async (_, then, ownerEnds) => {
    const { child, printed: grandchild } = await runScript(guarded(then));
    expect(await isRunning(grandchild)).toBe(true);
    child.kill("SIGUSR2");
    await eventually(() => isRunning(grandchild)).toBe(false);
    await eventually(() => isRunning(child.pid)).toBe(!ownerEnds);
  });
});

describe.runIf(process.platform === "linux")("findRedis", () => {
  const cache = () => join(dataDir, "cache", "taskfleet", "redis");
  const banner = (version) => `echo "Server v=${version} sha=00000000:0"`;
  /** A stand-in for conda, whose fourth argument is the prefix. */
  const conda = (version) => `/bin/mkdir -p "$4/bin"; cd "$4/bin"
    printf '#!/bin/sh\\n%s' '${banner(version)}' > redis-server; /bin/chmod +x redis-server`;

  function machineWith(programs) {
    const bin = mkdtempSync(join(dataDir, "bin-"));
    for (const [name, script] of Object.entries<string>(programs)) {
      writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    }
    vi.stubEnv("PATH", bin);
    vi.stubEnv("XDG_CACHE_HOME", join(dataDir, "cache"));
    return bin;
  }

  test("passes over an old Redis on PATH for a Valkey", async () => {
    const bin = machineWith({ "redis-server": banner("6.2.1"), "valkey-server": banner("10.0.0") });
    expect(await findRedis((line) => expect.fail(line))).toEqual({ command: join(bin, "valkey-server") });
  });

  test("with no way to get one, names the command to run and what it tried", async () => {
    machineWith({
      "redis-server": banner("6.2.1"),
      "apt-get": "echo 'E: no network' >&2; exit 1",
      conda: conda("5.0"),
    });
    await expect(findRedis(() => {})).rejects.toMatchObject({
      reason: "BAD_CONFIGURATION",
      message: expect.stringMatching(/apt-get install redis-server.*version 6\.2\.1.*no network.*version 5\.0/s),
    });
    expect(readdirSync(cache())).toEqual([]);
  });

  test("installs despite a rival and an interrupted run, then uses the cache in silence", async () => {
    machineWith({ micromamba: conda("8.0.0") });
    mkdirSync(join(cache(), "micromamba-interrupted", "env"), { recursive: true });
    const say = vi.fn();
    const found = await Promise.all([findRedis(say), findRedis(say)]);
    expect(say).toHaveBeenCalledWith(expect.stringContaining("Getting one with micromamba"));
    for (const { command } of found) expect(readFileSync(command, "utf8")).toContain("v=8.0.0");
    machineWith({});
    expect(found).toContainEqual(await findRedis((line) => expect.fail(line)));
  });

  test("replaces a cached Redis that no longer runs", async () => {
    machineWith({ mamba: conda("8.0.0") });
    rmSync((await findRedis(() => {})).command);
    expect(existsSync((await findRedis(() => {})).command)).toBe(true);
  });
});
