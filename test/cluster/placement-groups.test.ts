import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { flush, get, getTask, nodes, type PlacementGroup, placementGroup, wait } from "taskfleet";
import { afterEach, describe, expect, test } from "vitest";
import { creator, fibIn, hold, produce, Resident, where } from "../fixtures/groups.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { lines, peak } from "../harness/overlap.js";
import { Program } from "../harness/processes.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/groups.ts";
const cpus = (count) => ["--cpus", String(count)];
const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, at) => make(at));
const bundles = (count, cpu) => times(count, () => ({ cpu }));
const freeCpus = async () => (await nodes()).map((node) => node.free?.cpu);
const reservedCpus = async () => (await nodes()).reduce((sum, node) => sum + (node.reserved?.cpu ?? 0), 0);
const allFree = () =>
  until("free equals total", async () => {
    for (const node of await nodes()) expect(node.free).toEqual(node.total);
    return true;
  });

/** How many bundles each node has, most first. */
async function shape(group: PlacementGroup) {
  const hosts = await group.nodes();
  return [...new Set(hosts)].map((host) => hosts.filter((one) => one === host).length).sort((a, b) => b - a);
}

describe("on two nodes of 4 CPUs", () => {
  const fleet = sharedFleet({ entry, workers: [cpus(4), cpus(4)] });
  afterEach(allFree);

  test.each([
    ["PACK", 3, 2, [2, 1]],
    ["PACK", 3, 1, [3]],
    ["SPREAD", 2, 1, [1, 1]],
    ["SPREAD", 3, 1, [2, 1]],
    ["STRICT_PACK", 2, 2, [2]],
    ["STRICT_SPREAD", 2, 4, [1, 1]],
  ] as const)("%s places %i × {cpu %i} as %j", async (strategy, count, cpu, expected) => {
    await using group = await placementGroup(bundles(count, cpu), { strategy });
    expect(await group.wait("10s")).toBe(true);
    expect(await group.state()).toBe("CREATED");
    expect(await shape(group)).toEqual(expected);
    expect(await reservedCpus()).toBe(count * cpu);
  });

  test.each([
    ["STRICT_SPREAD", 3, 1],
    ["STRICT_PACK", 3, 2],
    ["PACK", 1, 5],
  ] as const)("%s leaves %i × {cpu %i} PENDING, with nothing reserved", async (strategy, count, cpu) => {
    await using group = await placementGroup(bundles(count, cpu), { strategy });
    expect(await group.wait(100)).toBe(false);
    expect(await group.state()).toBe("PENDING");
    expect(await freeCpus()).toEqual([4, 4]);
    await using later = await placementGroup([{ cpu: 1 }]);
    expect(await later.wait("10s")).toBe(true);
  });

  test("lone bundles in quick succession each find the node that is still free", async () => {
    await using first = await placementGroup([{ cpu: 4 }]);
    await using second = await placementGroup([{ cpu: 4 }]);
    expect(new Set([...(await first.nodes()), ...(await second.nodes())])).toEqual(
      new Set(fleet.workers.map((one) => one.nodeId)),
    );
  });

  test("two groups that each need 6 CPUs go one after the other", async () => {
    const groups = await Promise.all(times(2, () => placementGroup(bundles(6, 1), { strategy: "SPREAD" })));
    const first = await Promise.race(groups.map((group) => group.wait().then(() => group)));
    const second = groups.find((group) => group !== first)!;
    expect(await second.state()).toBe("PENDING");
    expect(await reservedCpus()).toBe(6);
    await first.remove();
    expect(await second.wait("10s")).toBe(true);
    await second.remove();
  });

  test("tasks and actors run on their bundle's node", async () => {
    await using group = await placementGroup(bundles(2, 1), { strategy: "STRICT_SPREAD" });
    await group.wait();
    const hosts = await group.nodes();
    const seen = await get(times(200, (at) => where.options({ group, bundle: at % 2 }).remote()));
    expect(seen).toEqual(times(200, (at) => hosts[at % 2]));
    for (const [bundle, resources] of [{ cpu: 1 }, {}].entries()) {
      const resident = await Resident.options({ group, bundle, resources }).create();
      expect(await resident.where.run()).toBe(hosts[bundle]);
    }
    expect(await where.options({ group }).run()).toBe(hosts[1]);
    expect((await nodes()).map((node) => node.free)).toMatchObject(times(2, () => ({ cpu: 3, actors: 199 })));
  });

  test("only work that names a group uses it, and never more than a bundle has", async () => {
    await using group = await placementGroup(bundles(2, 4));
    const outsider = where.remote();
    const [log, gate] = [fleet.path("full.log"), fleet.path("full.gate")];
    const members = times(5, () => hold.options({ group, resources: { cpu: 3 } }).remote(log, gate));
    await until("each bundle runs one", () => lines(log).length === 2);
    expect((await getTask(outsider)).waiting?.reason).toBe("RESERVED");
    expect((await getTask(members[4]!)).waiting?.message).toMatch(/until a bundle of the placement group .* has cpu 3/);
    writeFileSync(gate, "");
    await get(members);
    expect(peak(log)).toBe(2);
    expect((await getTask(outsider)).attempts ?? []).toEqual([]);
    await group.remove();
    await outsider.get();
  });

  test("a handle is a value, and nested tasks finish on a bundle of one CPU", async () => {
    await using group = await placementGroup([{ cpu: 1 }]);
    expect(await fibIn.options({ group }).run(group, 7)).toBe(13);
  });

  test("fractions of a CPU share a bundle", async () => {
    await using group = await placementGroup([{ cpu: 0.5 }]);
    const [log, gate] = [fleet.path("fractions.log"), fleet.path("fractions.gate")];
    const refs = times(30, () => hold.options({ group, resources: { cpu: 0.025 } }).remote(log, gate));
    await until("20 run at once", () => lines(log).length === 20);
    writeFileSync(gate, "");
    await get(refs);
    expect(peak(log)).toBe(20);
  });

  test("removal ends the group's running, queued and blocked tasks and its actors, and can be repeated", async () => {
    const group = await placementGroup([{ cpu: 1 }], { name: "doomed" });
    const [log, gate] = [fleet.path("doomed.log"), fleet.path("doomed.gate")];
    const blocker = hold.remote(log, gate);
    const resident = await Resident.options({ group, maxRestarts: -1 }).create();
    const refs = [
      ...times(700, () => hold.options({ group }).remote(log, gate)),
      where.options({ group }).remote(0, blocker),
    ];
    await until("one runs in the group", () => lines(log).length === 2);
    await group.remove();
    await group.remove();
    for (const ref of [refs[0]!, ...refs.slice(-2)])
      await expect(ref.get()).rejects.toMatchObject({ reason: "GROUP_REMOVED" });
    await expect(resident.where.run()).rejects.toMatchObject({ reason: "ACTOR_DIED" });
    await until("the running one has stopped", () => lines(log).includes("-"));
    expect([await group.state(), await group.wait()]).toEqual(["REMOVED", false]);
    await expect(where.options({ group }).run()).rejects.toThrow(/placement group "doomed" .* was removed/);
    await (await placementGroup([{ cpu: 1 }], { name: "doomed" })).remove();
    await blocker.cancel();
  });

  test("a name finds its group, and cannot be taken twice", async () => {
    await using group = await placementGroup([{ cpu: 1 }], { name: "trainers" });
    expect((await placementGroup.named("trainers")).id).toBe(group.id);
    await expect(placementGroup([{ cpu: 2 }], { name: "trainers" })).rejects.toMatchObject({
      reason: "ALREADY_EXISTS",
      message: expect.stringContaining('"trainers"'),
    });
    expect(await reservedCpus()).toBe(1);
    await expect(placementGroup.named("nobody")).rejects.toThrow('No placement group is named "nobody"');
    expect((await fleet.api.call("GroupService", "ListGroups", {})).groups).toMatchObject([
      { id: group.id, name: "trainers", state: "GROUP_STATE_CREATED", bundles: [{ resources: { cpu: 1 } }] },
    ]);
  });

  test.each([
    [[], "at least one bundle"],
    [[{ cpu: 1 }, {}], "Bundle 1 is empty"],
    [[{ cpu: 0 }], 'Bundle 0: Resource "cpu" with amount 0'],
    [[{ gpu: 1.5 }], '"gpu" with amount 1.5'],
    [[{ cpu: Number.NaN }], "amount NaN"],
    [[{ "": 1 }], 'Resource ""'],
    [bundles(1001, 0.001), "over the limit of 1000"],
  ])("bad bundles are refused by the SDK and by the gateway: %#", async (list, message) => {
    await expect(placementGroup(list)).rejects.toThrow(message);
    const request = { bundles: list.map((resources) => ({ resources })), detached: true };
    await expect(fleet.api.call("GroupService", "CreateGroup", request)).rejects.toThrow(message);
  });

  test("other bad input is refused, by name", async () => {
    const one = [{ cpu: 1 }];
    await expect(placementGroup(one, { strategy: "SPRED" as never })).rejects.toThrow('Did you mean "SPREAD"');
    await expect(placementGroup(one, { nmae: "x" } as never)).rejects.toThrow('no option "nmae"');
    await expect(fleet.api.call("GroupService", "CreateGroup", { bundles: [{ resources: one[0] }] })).rejects.toThrow(
      "owner ID",
    );
    await using group = await placementGroup([{ cpu: 1 }, { cpu: 2 }]);
    const run = (options) => where.options({ group, ...options }).run();
    await expect(run({ bundle: 2 })).rejects.toThrow("has no bundle 2: its bundles are 0 to 1");
    await expect(run({ bundle: 0, resources: { cpu: 2 } })).rejects.toThrow(/needs cpu 2, and bundle 0 .* only cpu 1/);
    await expect(run({ resources: { gpu: 1 } })).rejects.toThrow(/needs cpu 1, gpu 1, and no bundle/);
    await expect(run({ group: "ab".repeat(20) })).rejects.toMatchObject({ reason: "NOT_FOUND" });
    expect(() => run({ bundle: -2 })).toThrow("There is no bundle -2");
    expect(() => run({ node: "00000000" })).toThrow("cannot name a node");
    expect(() => run({ group: Promise.resolve(group) })).toThrow("await placementGroup");
    expect(() => where.options({ bundle: 0 })).toThrow("needs the option group");
  });

  test.each([false, true])("a task's group survives its retry, and its end only if detached (%s)", async (detached) => {
    const log = fleet.path(`creator-${detached}.log`);
    const group = await creator.run(log, detached);
    expect(lines(log)).toEqual([group.id, group.id]);
    expect(await group.state()).toBe(detached ? "CREATED" : "REMOVED");
    await group.remove();
  });

  test("a lost result is computed again though its group is gone", async () => {
    const group = await placementGroup([{ cpu: 1 }]);
    const before = readdirSync(join(fleet.blobs, "default"));
    const made = produce.options({ group }).remote(100_000, 5);
    await wait([made]);
    await group.remove();
    const added = readdirSync(join(fleet.blobs, "default")).filter((file) => !before.includes(file));
    expect(added).toHaveLength(1);
    rmSync(join(fleet.blobs, "default", added[0]!));
    expect((await made.get()).equals(Buffer.alloc(100_000, 5))).toBe(true);
  });

  const client = (code: string, env = {}) =>
    new Program(["--input-type=module", "-e", `import { placementGroup } from "taskfleet";\n${code}`], {
      env: { TASKFLEET_ADDRESS: fleet.address, ...env },
    });

  test("a script ends by itself, and takes along the groups that are not detached", async () => {
    const script = client(`await placementGroup([{ cpu: 1 }]);
      await placementGroup([{ cpu: 2 }], { name: "stays", detached: true });`);
    expect([await script.exited, script.stderr]).toEqual([0, ""]);
    expect(await reservedCpus()).toBe(2);
    await (await placementGroup.named("stays")).remove();
  });

  test("after 200 groups are abandoned by killed owners, free equals total", async () => {
    const code = `const strategies = ["PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"];
      await Promise.all(Array.from({ length: 100 }, (_, at) =>
        placementGroup(Array(1 + (at % 3)).fill({ cpu: 0.05 }), { strategy: strategies[at % 4] })));
      console.log("made");
      setInterval(() => {}, 1000);`;
    const owners = times(2, () => client(code, { TASKFLEET_OWNER_LEASE: "2s" }));
    const count = async () => (await fleet.api.call("GroupService", "ListGroups", {})).groups?.length ?? 0;
    try {
      await Promise.all(owners.map((owner) => owner.line(/made/)));
      expect(await count()).toBe(200);
      expect(await reservedCpus()).toBeGreaterThan(7);
    } finally {
      await Promise.all(owners.map((owner) => owner.stop("SIGKILL")));
    }
    await until("all are removed", async () => (await count()) === 0);
  });
});

test("a pending group is created when a node joins; when one goes, only its bundle moves, ahead of new groups", async () => {
  const fleet = await ownFleet({ entry, workers: [cpus(1), cpus(1)] });
  const group = await placementGroup(bundles(3, 1), { strategy: "STRICT_SPREAD" });
  const early = where.options({ group, bundle: 2 }).remote();
  await flush();
  const { stdout } = await fleet.command(["why", early.id]);
  expect(stdout).toMatch(/WAITING\n.*is PENDING: it needs 3 × \{cpu 1\} as STRICT_SPREAD, and the nodes have free 2 ×/);
  await fleet.addWorker(cpus(1));
  expect(await group.wait("20s")).toBe(true);
  const before = await group.nodes();
  expect(await early.get()).toBe(before[2]);

  const newcomer = await placementGroup([{ cpu: 1 }]);
  const [log, gate] = [fleet.path("log"), fleet.path("gate")];
  const victim = hold.options({ group, bundle: 0 }).remote(log, gate);
  await until("it runs", () => lines(log).length === 1);
  await fleet.workers.find((worker) => worker.nodeId === before[0])!.stop("SIGKILL");
  await until("the node is missed", async () => (await group.state()) === "RESCHEDULING");
  expect(await where.options({ group, bundle: 1 }).run()).toBe(before[1]);
  expect((await getTask(victim)).waiting?.reason).toBe("GROUP");

  const { nodeId } = await fleet.addWorker(cpus(1));
  expect(await group.wait("20s")).toBe(true);
  expect(await group.nodes()).toEqual([nodeId, before[1], before[2]]);
  expect(await newcomer.state()).toBe("PENDING");
  writeFileSync(gate, "");
  expect(await victim.get()).toBe(nodeId);
});

test("a stream of small tasks starves neither a group, nor a large task in one", async () => {
  const fleet = await ownFleet({ entry, workers: [cpus(1)] });
  const stream = (group?) =>
    times(2000, (at) => where.options({ group, resources: { cpu: 0.25 } }).remote(100 + (at % 7) * 13));
  const outside = stream();
  await outside[0]!.get();
  await using group = await placementGroup([{ cpu: 1 }]);
  expect(await group.wait("30s")).toBe(true);
  const inside = stream(group);
  await inside[0]!.get();
  await where.options({ group }).remote().get({ timeout: "30s" });
  for (const refs of [outside, inside]) expect((await getTask(refs.at(-1)!)).attempts ?? []).toEqual([]);
  await fleet.api.call("TaskService", "Cancel", { ids: outside.map((one) => one.id) });
});
