import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { flush, get, getTask, pause, resume, wait } from "taskfleet";
import { describe, expect, onTestFinished, test } from "vitest";
import { callApi, childPriority, hold, hourly, nap, REQUESTS, stamp, TOKENS, throttledOnce } from "../fixtures/flow.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/flow.ts";
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const waitingOf = async (one) => (await getTask(one)).waiting;
const cancelAll = (fleet, refs) => fleet.api.call("TaskService", "Cancel", { ids: refs.map((one) => one.id) });
const mostAtOnce = (spans) =>
  Math.max(...spans.map((a) => spans.filter((b) => b.start <= a.start && a.start < b.end).length));

describe("on one worker", () => {
  const fleet = sharedFleet({ entry });

  /** Occupies both CPUs until the returned function is called. */
  async function occupy(name) {
    const holders = times(2, () => hold.remote(fleet.path(name)));
    for (const holder of holders) await until("it runs", async () => (await waitingOf(holder)).reason === "RUNNING");
    return () => writeFileSync(fleet.path(name), "");
  }

  test("a higher priority starts first, and a child takes its parent's", async () => {
    const release = await occupy("priority");
    const refs = [-5, 0, 7].map((priority) => times(6, () => nap.options({ priority }).remote(40)));
    await flush();
    release();
    const [low, plain, high] = await Promise.all(
      refs.map(async (some) => (await get(some)).map((span) => span.start).sort((a, b) => a - b)),
    );
    expect(high[3]).toBeLessThan(plain[1]);
    expect(plain[3]).toBeLessThan(low[1]);
    expect(await childPriority.options({ priority: 9 }).run()).toBe(9);
  });

  test.each([
    ["an urgent task", { priority: 1 }, {}],
    ["another key's tasks", { fairnessKey: "small" }, { fairnessKey: "large" }],
    ["an urgent task with other needs", { priority: 1, resources: { cpu: 2 } }, { resources: { cpu: 0.5 } }],
  ])("a backlog does not hold up %s", async (_name, few, many) => {
    const backlog = times(5000, () => nap.options(many).remote(20));
    await flush();
    await get(times(10, () => nap.options(few).remote(1)));
    expect((await getTask(backlog[1000])).state).toBe("TASK_STATE_SCHEDULED");
    await cancelAll(fleet, backlog);
  });

  test("a delay or a start time holds a task back, for 30 days too", async () => {
    const now = Date.now();
    const far = stamp.options({ delay: "30d" }).remote();
    const [delayed, timed] = await get([
      stamp.options({ delay: 300 }).remote(),
      stamp.options({ startAt: new Date(now + 200) }).remote(),
    ]);
    expect(delayed - now).toBeGreaterThanOrEqual(300);
    expect(timed - now).toBeGreaterThanOrEqual(200);
    expect(await waitingOf(far)).toMatchObject({ reason: "TIME", message: "It will start in 30d." });
    await far.cancel();
    expect(await fleet.store.zcard("tf:{default}:timers")).toBe(0);
  });

  test("a task that has not started by its deadline fails and never runs; one that has is left alone", async () => {
    expect(await nap.options({ startWithin: "10s" }).run(1)).toBeDefined();
    const release = await occupy("deadline");
    const late = [stamp.options({ startWithin: 50 }).remote(), stamp.options({ startBy: Date.now() - 1 }).remote()];
    for (const one of late) await expect(one.get()).rejects.toMatchObject({ reason: "DEADLINE_MISSED" });
    release();
    await expect(stamp.options({ startBy: 1 }).run()).rejects.toMatchObject({ reason: "DEADLINE_MISSED" });
    expect((await getTask(late[0])).attempts).toBeUndefined();
  });

  test("concurrency is limited for the function and for each key, and keys take turns", async () => {
    const limited = nap.options({ resources: { cpu: 0.01 }, concurrency: 5, concurrencyPerKey: 2 });
    const byKey = await Promise.all(
      times(4, (key) => get(times(8, () => limited.options({ limitKey: `k${key}` }).remote(60)))),
    );
    expect(mostAtOnce(byKey.flat())).toBe(5);
    expect(Math.max(...byKey.map(mostAtOnce))).toBe(2);
    const firstToFinish = Math.min(...byKey.map((spans) => spans.at(-1).start));
    for (const spans of byKey) expect(spans[1].start).toBeLessThan(firstToFinish);
  });

  test("why names the limit that a task waits for, and a cancelled task frees its place", async () => {
    const single = hold.options({ concurrency: 1 });
    const [first, second] = [single.remote(fleet.path("never")), single.remote(fleet.path("single"))];
    await expect.poll(() => waitingOf(second)).toMatchObject({ reason: "CONCURRENCY_LIMIT" });
    expect((await getTask(second)).state).toBe("TASK_STATE_WAITING");
    writeFileSync(fleet.path("single"), "");
    await first.cancel();
    await second.get();

    const hourly = stamp.options({ rateLimits: [{ limit: 2, per: "1h", perKey: true }] });
    const refs = ["a", "a", "a", "b"].map((limitKey) => hourly.options({ limitKey }).remote());
    await get([refs[0], refs[1], refs[3]]);
    expect((await fleet.command(["why", refs[2].id])).stdout).toContain(
      'The key "a" of "stamp" has used 2 of its 2 requests per 1h.',
    );
    await refs[2].cancel();
  });

  test("a task that waits for a rate limit is told what has been used", async () => {
    await hourly.run();
    const second = hourly.remote();
    await expect
      .poll(() => waitingOf(second))
      .toMatchObject({ reason: "RATE_LIMIT", message: '"hourly" has used 1 of its 1 requests per 1h.' });
    await second.cancel();
  });

  test("a retry-after error pauses only its key", async () => {
    const [noisy, quiet] = ["noisy", "quiet"].map((limitKey) => throttledOnce.options({ limitKey }));
    const refused = noisy.remote(3_600_000);
    await until("it is refused", async () => (await waitingOf(refused)).reason === "TIME");
    const behind = noisy.remote(0);
    await quiet.run(0);
    expect(await waitingOf(behind)).toMatchObject({
      reason: "PAUSED",
      message: expect.stringContaining("for another"),
    });
    await resume(throttledOnce, { limitKey: "noisy" });
    await Promise.all([behind.get(), refused.cancel()]);

    const start = Date.now();
    expect((await quiet.run(150)) - start).toBeGreaterThanOrEqual(150);
  });

  test("a paused function starts nothing, dependants of running tasks included, until it is resumed", async () => {
    await get(times(50, () => stamp.remote()));
    await pause(stamp);
    const source = throttledOnce.remote(0);
    const refs = [stamp.remote(source), ...times(40, (key) => stamp.options({ fairnessKey: `k${key}` }).remote())];
    await source.get();
    await nap.run(30);
    expect((await wait(refs, { timeout: 0 })).ready).toEqual([]);
    expect(await waitingOf(refs[0])).toMatchObject({ reason: "PAUSED" });
    const { throttles } = await fleet.api.call("FlowService", "ListThrottles", {});
    expect(throttles).toContainEqual(expect.objectContaining({ scope: "stamp", kind: "PAUSE", holding: true }));
    expect((await fleet.command(["resume", "stamp"])).stdout).toBe("resumed stamp\n");
    expect(await get(refs)).toHaveLength(41);
  });

  test("bad input is refused at once", async () => {
    await expect(callApi.options({ weights: { tokens: TOKENS + 1 } }).run("", 0)).rejects.toThrow(
      "could never be granted",
    );
    await expect(callApi.run("", 0)).rejects.toThrow('counts "tokens", so each call needs a weight');
    await expect(callApi.options({ weights: { token: 1 } }).run("", 0)).rejects.toThrow('Did you mean "tokens"?');
    expect(() => stamp.options({ weights: { tokens: -1 } })).toThrow("whole number");
    expect(() => stamp.options({ delay: "soon" })).toThrow('not "soon"');
    expect(() => stamp.options({ startAt: new Date("never") })).toThrow("startAt must be a Date");
    expect(() => stamp.options({ priority: 1000 })).toThrow("priority must be a whole number from -100 to 100");
    expect(() => stamp.options({ concurrency: 0 })).toThrow("concurrency");
    await expect(pause("stmp")).rejects.toThrow('Did you mean "stamp"?');
  });
});

test("four workers exceed neither a request budget nor a token budget", async () => {
  await ownFleet({ entry, workers: times(4, () => ["--cpus", "1"]) });
  const arrivals = [];
  const api = createServer((request, response) => {
    arrivals.push({ at: Date.now(), tokens: Number(request.url.slice(1)) });
    response.end();
  });
  await once(api.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void api.close());

  // Light calls meet the request budget first, and heavy ones the token budget.
  const weights = [...times(2.5 * REQUESTS, () => 10), ...times(1.2 * REQUESTS, (n) => 300 + (n % 5) * 100)];
  const url = `http://127.0.0.1:${api.address().port}`;
  await get(weights.map((tokens) => callApi.options({ weights: { tokens } }).remote(url, tokens)));

  const windows = arrivals.map(({ at }, from, all) => all.slice(from).filter((later) => later.at < at + 1000));
  expect(Math.max(...windows.map((window) => window.length))).toBeLessThanOrEqual(REQUESTS);
  expect(Math.max(...windows.map((window) => window.reduce((sum, call) => sum + call.tokens, 0)))).toBeLessThanOrEqual(
    TOKENS,
  );
  expect(arrivals).toHaveLength(weights.length);
});
