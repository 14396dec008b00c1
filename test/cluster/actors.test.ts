import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { actorHandle, flush, free, get, getTask, nodes, ref, remote, wait } from "taskfleet";
import { describe, expect, test } from "vitest";
import { bumpThrough, Cache, Counter, Durable, gatedValue, ownActor, Unstorable } from "../fixtures/actors.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { Program } from "../harness/processes.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/actors.ts";
const oneTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

describe("on one worker", () => {
  const fleet = sharedFleet({ entry, workers: [["--cpus", "2", "--actor-idle", "300ms", "--kill-after", "200ms"]] });
  const stateOf = async ({ id }) => (await fleet.api.call("ActorService", "GetActor", { id })).actor.state;
  const asleep = (handle) => until("it sleeps", async () => (await stateOf(handle)) === "ACTOR_STATE_ASLEEP");

  test("one caller's calls run in order, one at a time", async () => {
    const counter = await Counter.create();
    const refs = oneTo(3000).map((n) => (n % 1000 === 7 ? counter.bumpSlowly.remote(80) : counter.bump.remote()));
    expect(await get(refs)).toEqual(oneTo(3000));
    await counter.kill();
  });

  test("a call that waits for an argument holds up its own caller only", async () => {
    const counter = await Counter.create();
    const gate = fleet.path("delayed");
    const [first, behind] = [counter.bump.remote(gatedValue.remote(gate, 1)), counter.bump.remote(0)];
    await flush();
    expect(await bumpThrough.run(counter, 2)).toBe(2);
    const { stdout } = await fleet.command(["why", behind.id]);
    expect(stdout).toMatch(/earlier call of the same caller[^]*waits for gatedValue/);
    writeFileSync(gate, "");
    expect(await get([first, behind])).toEqual([3, 3]);
    await counter.kill();
  });

  test("a retried call keeps its place, and a cancelled one gives it up", async () => {
    const counter = await Counter.create();
    const stuck = counter.bump.remote(gatedValue.remote(fleet.path("later"), 100));
    const refs = [counter.bumpAndFailOnce.options({ retries: 1, backoff: 30 }).remote(), counter.bump.remote()];
    await stuck.cancel();
    expect(await get(refs)).toEqual([2, 3]);
    writeFileSync(fleet.path("later"), "");
    await counter.kill();
  });

  test("maxConcurrency lets that many calls overlap, and no more", async () => {
    const counter = await Counter.options({ maxConcurrency: 3 }).create();
    const gate = fleet.path("overlap");
    const refs = oneTo(5).map(() => counter.enterAndWait.remote(gate));
    const states = () => Promise.all(refs.map(async (one) => (await getTask(one)).state === "TASK_STATE_RUNNING"));
    await expect.poll(states).toEqual([true, true, true, false, false]);
    writeFileSync(gate, "");
    expect(await get(refs)).toEqual(oneTo(5));
    await counter.kill();
  });

  test("a name is unique until its actor dies, and getIfExists is atomic", async () => {
    const Named = Counter.options({ name: "hits {é}", getIfExists: true });
    const racers = await Promise.all(oneTo(5).map(() => Named.create()));
    expect(new Set(racers.map((racer) => racer.id)).size).toBe(1);
    await expect(Counter.options({ name: "hits {é}" }).create()).rejects.toThrow('The name "hits {é}" is taken');
    await expect(Durable.options({ name: "hits {é}", getIfExists: true }).create()).rejects.toThrow("another class");
    expect(await (await Counter.named("hits {é}")).bump.run(2)).toBe(2);
    await racers[0].kill();
    await expect(Counter.named("hits {é}")).rejects.toMatchObject({ reason: "NOT_FOUND" });
    await expect(racers[0].bump.run()).rejects.toThrow(/The actor is dead.*was killed/);
    const successor = await Named.create(10);
    expect(await successor.bump.run()).toBe(11);
    await successor.kill();
  });

  test("handles pass to tasks and to other actors, and do not cross namespaces", async () => {
    const [a, b] = await Promise.all([Counter.options({ name: "a" }).create(4), Counter.create(1)]);
    expect(await a.bumpOther.run(b)).toBe(5);
    fleet.connect({ namespace: "other" });
    await expect(actorHandle(a.id).bump.run()).rejects.toMatchObject({ reason: "NOT_FOUND" });
    await expect(Counter.named("a")).rejects.toMatchObject({ reason: "NOT_FOUND" });
    fleet.connect();
    await Promise.all([a.kill(), b.kill()]);
  });

  test("a constructor that throws kills the actor, and callers get that error", async () => {
    const counter = await Counter.options({ maxRestarts: 3 }).create(-1);
    const death = { reason: "ACTOR_DIED", cause: { message: "cannot start below zero" } };
    await expect(counter.bump.run()).rejects.toMatchObject(death);
    await expect(counter.bump.run()).rejects.toMatchObject(death);
  });

  test("a restart runs the constructor again, and fails the call in flight unless it may be retried", async () => {
    const counter = await Counter.options({ maxRestarts: 2 }).create(10);
    const refs = [counter.bump.remote(), counter.crash.remote(), counter.bump.remote(5)];
    await expect(refs[1].get()).rejects.toMatchObject({
      reason: "ACTOR_DIED",
      message: expect.stringContaining("code 3"),
    });
    expect(await get([refs[0], refs[2]])).toEqual([11, 15]);
    expect(await counter.crash.options({ crashRetries: 1 }).run()).toBe(10);
    await expect(counter.crash.run()).rejects.toMatchObject({ reason: "ACTOR_DIED" });
    await expect(counter.bump.run()).rejects.toThrow("The actor is dead");
  });

  test("kill ends the process, fails running and queued calls, and returns the actor's resources", async () => {
    const counter = await Counter.options({ resources: { cpu: 1 } }).create();
    const { pid } = await counter.where.run();
    await expect.poll(async () => (await nodes())[0].free.cpu).toBe(1);
    const refs = [counter.enterAndWait.remote(fleet.path("never")), counter.bump.remote()];
    await until("it runs", async () => (await getTask(refs[0])).state === "TASK_STATE_RUNNING");
    await counter.kill();
    for (const one of refs) await expect(one.get()).rejects.toMatchObject({ reason: "ACTOR_DIED" });
    await expect.poll(() => fleet.executors()).not.toContain(pid);
    await expect.poll(async () => (await nodes())[0].free.cpu).toBe(2);
  });

  test("an unnamed actor ends with its creator; a detached one does not", async () => {
    const { counter, value } = await ownActor.run();
    expect(value).toBe(6);
    await expect(counter.bump.run()).rejects.toThrow("ended with its creator");

    const script = `import { actor } from "taskfleet";
      const Counter = actor("counter", class {});
      console.log((await Counter.create()).id, (await Counter.options({ detached: true }).create()).id);`;
    const creator = new Program(["--input-type=module", "-e", script], { env: { TASKFLEET_ADDRESS: fleet.address } });
    expect(await creator.exited).toBe(0);
    const [owned, detached] = creator.stdout.trim().split(" ").map(actorHandle);
    await expect(owned.bump.run()).rejects.toMatchObject({ reason: "ACTOR_DIED" });
    expect(await detached.bump.run()).toBe(1);
    await detached.kill();
  });

  test("a durable actor is unloaded when idle, and wakes with its state", async () => {
    const [counter, cache] = await Promise.all([Durable.create(), Cache.create()]);
    const large = randomBytes(200_000);
    await get([counter.bump.remote(7), counter.keep.remote(large), cache.add.remote("one"), cache.add.remote("two")]);
    const { pid } = await counter.where.run();
    await Promise.all([asleep(counter), asleep(cache)]);
    await expect.poll(() => fleet.executors()).not.toContain(pid);
    expect(await counter.bump.run()).toBe(8);
    expect(large.equals(await counter.kept.run())).toBe(true);
    expect(await cache.add.run("three")).toBe(3);
    await Promise.all([counter.kill(), cache.kill()]);
  });

  test("a Ref in a durable actor's state keeps its object", async () => {
    const counter = await Durable.create();
    const stored = ref(await counter.keepRef.run());
    await free(stored);
    await asleep(counter);
    expect(await stored.get()).toBe("kept");
    await counter.keep.run(null);
    await expect(stored.get()).rejects.toMatchObject({ reason: "OBJECT_EXPIRED" });
    await counter.kill();
  });

  test("state that cannot be stored fails the call, naming the field, and undoes it", async () => {
    const counter = await Durable.create(1);
    await expect(counter.keepFunction.run()).rejects.toThrow("this.extra");
    expect(await counter.bump.run()).toBe(2);
    await counter.kill();
    await expect((await Unstorable.create()).ping.run()).rejects.toThrow("this.handler");
  });

  test("many durable actors share a few processes, and idle ones cost none", async () => {
    const before = new Set(fleet.executors());
    const counters = await Promise.all(oneTo(500).map((n) => Durable.create(n)));
    const places = await get(counters.map((counter) => counter.where.remote()));
    expect(await get(counters.map((counter) => counter.bump.remote(0)))).toEqual(oneTo(500));
    expect(new Set(places.map((place) => place.pid)).size).toBeLessThanOrEqual(12);
    await expect.poll(() => fleet.executors().filter((pid) => !before.has(pid))).toEqual([]);
    const { actors } = await fleet.api.call("ActorService", "ListActors", {});
    expect(actors).toHaveLength(500);
    await fleet.api.call("TaskService", "Cancel", { ids: counters.map((counter) => counter.id) });
  });

  test("any gRPC client can create and call an actor", async () => {
    const request = {
      className: "counter",
      args: [{ json: "40" }],
      options: { actor: { name: "plain" } },
      getIfExists: true,
    };
    const { actorId } = await fleet.api.call("ActorService", "CreateActor", request);
    expect(await fleet.api.call("ActorService", "CreateActor", request)).toEqual({ actorId });
    const { results } = await fleet.api.call("TaskService", "Call", {
      actorId,
      function: "bump",
      args: [{ json: "2" }],
    });
    expect(results[0].json).toBe("42");
    await actorHandle(actorId).kill();
  });

  test("bad input names its cause", async () => {
    const counter = await Counter.create();
    await expect(counter.bumb.run()).rejects.toThrow('has no method "bumb". Did you mean "bump"?');
    await expect(counter.bump.options({ resources: { cpu: 2 } }).run()).rejects.toThrow("resources does not apply");
    await expect(remote("counter").run()).rejects.toThrow("is an actor class");
    expect(() => Durable.options({ maxConcurrency: 2 })).toThrow("one call at a time");
    expect(() => Counter.options({ maxRestarts: -2 })).toThrow("maxRestarts");
    await counter.kill();
  });
});

test("a durable counter gives exactly 1 to 20,000, in order, while its nodes are killed and replaced", async () => {
  const fleet = await ownFleet({ entry, gateways: 2 });
  const counter = await Durable.create();
  const refs = oneTo(20_000).map((n) => (n % 100 === 0 ? counter.bumpSlowly.remote(10) : counter.bump.remote()));
  const reached = (n) => wait([refs[n - 1]]);

  await reached(2000);
  for (const pid of fleet.executors()) process.kill(pid, "SIGKILL");
  await fleet.gateways[0].stop("SIGKILL");
  await reached(6000);
  await Promise.all([fleet.workers[0].stop("SIGKILL"), fleet.addWorker()]);
  await reached(12_000);
  await Promise.all([fleet.workers[1].stop("SIGTERM"), fleet.addWorker()]);
  expect(await get(refs)).toEqual(oneTo(20_000));
  expect(fleet.workers[1].child.exitCode).toBe(0);
}, 120_000);
