// The nodes here exist only in the store and finish nothing, so all that they were ever given can be added up.
import fc from "fast-check";
import { unpack } from "msgpackr";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fits, minus, plus, type Resources, toUnits } from "../../core/scheduling/resources.js";
import type { Holding } from "../../core/scheduling/starvation.js";
import { nodes as listNodes, placementGroup } from "../../sdk/index.js";
import { createLog } from "../../services/host/log.js";
import { type NamespaceStore, newSubscriberId } from "../../services/store/namespace-store.js";
import { Store } from "../../services/store/store.js";
import { readRows } from "../harness/audit.js";
import { auditGroups } from "../harness/audit-groups.js";
import { sharedFleet } from "../harness/fleet.js";
import { until } from "../harness/until.js";

const RUNNING = 4;

const fleet = sharedFleet({ entry: "test/fixtures/groups.ts", workers: [] });
let store: NamespaceStore;

beforeAll(async () => {
  const log = createLog("test", "silent");
  store = await (await Store.open({ redisUrl: fleet.redis.url, blobs: fleet.blobs, log })).namespace("default");
});
afterAll(() => store.store.close());

function beat(node: string, total: Resources, free = total, holdings: Holding[] = []) {
  const record = { host: "", pid: 0, fetchedBytes: 0, executors: 0, holdings };
  const join = { total, size: JSON.stringify(total) };
  return store.run("heartbeat", { report: { node, seen: 0, free }, record, draining: false, join });
}

const amounts = (...cpus: number[]) =>
  fc.record({ cpu: fc.constantFrom(...cpus), gpu: fc.constantFrom(1) }, { requiredKeys: ["cpu"] });
const strategy = fc.constantFrom("PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD");
const step = fc.oneof(
  { weight: 2, arbitrary: fc.record({ join: amounts(2, 3, 4) }) },
  { weight: 1, arbitrary: fc.record({ leave: fc.nat() }) },
  {
    weight: 4,
    arbitrary: fc.record({ create: fc.array(amounts(0.5, 1, 2), { minLength: 1, maxLength: 3 }), strategy }),
  },
  { weight: 1, arbitrary: fc.record({ remove: fc.nat() }) },
  { weight: 2, arbitrary: fc.record({ task: fc.constantFrom(0.25, 1, 2) }) },
  {
    weight: 4,
    arbitrary: fc.record({ task: fc.constantFrom(0.25, 0.5), group: fc.nat(), bundle: fc.constantFrom(-1, 0) }),
  },
);

/** Checks each node, and each group's share of it. Returns how many tasks run in groups. */
async function checkSums(nodes: Map<string, Resources>): Promise<number> {
  await auditGroups(fleet.store, store.prefix);
  const profiles = await fleet.store.hgetall(store.key("profiles"));
  const groups = Object.values(await fleet.store.hgetallBuffer(store.key("groups"))).map((data) => unpack(data));
  const running = [...(await readRows(fleet.store)).values()]
    .filter((row) => row.state === RUNNING)
    .map((row) => ({ node: row.node, ...JSON.parse(profiles[row.profile]!) }));
  const sum = (list: Resources[]) => list.reduce((a, b) => plus(a, b), {});
  for (const [node, total] of nodes) {
    const used = (group?: string) =>
      sum(running.filter((one) => one.node === node && one.group === group).map((one) => one.demand));
    const shares = groups.map(({ bundles, nodes: hosts }) => sum(bundles.filter((_, at) => hosts[at] === node)));
    expect(fits(sum([used(), ...shares]), total), `node ${node} is over-reserved`).toBe(true);
    for (const [at, { id }] of groups.entries())
      expect(fits(used(id), shares[at]!), `group ${id} is overfull`).toBe(true);
  }
  return running.filter((one) => one.group).length;
}

test("whatever joins, leaves, is created, removed and submitted, no node and no bundle is over-reserved", async () => {
  let ranInGroups = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 25, maxLength: 40 }), async (steps) => {
    const nodes = new Map<string, Resources>();
    const [groups, tasks] = [[] as string[], [] as string[]];
    const leave = (node?: string) => node && nodes.delete(node) && store.run("leave", { node });
    const remove = (id?: string) => id && fleet.api.call("GroupService", "RemoveGroup", { id });
    try {
      for (const one of steps) {
        if ("join" in one) nodes.set(newSubscriberId(), toUnits(one.join));
        await Promise.all([...nodes].map(([node, total]) => beat(node, total)));
        if ("leave" in one) await leave([...nodes.keys()][one.leave % nodes.size]);
        if ("remove" in one) await remove(groups.splice(one.remove % groups.length, 1)[0]);
        if ("create" in one) {
          const bundles = one.create.map((resources) => ({ resources }));
          const request = { bundles, strategy: `GROUP_STRATEGY_${one.strategy}` as const, detached: true };
          groups.push((await fleet.api.call("GroupService", "CreateGroup", request)).group!.id!);
        }
        if ("task" in one) {
          const member = "group" in one &&
            groups.length > 0 && { groupId: groups[one.group % groups.length], bundle: one.bundle };
          const spec = { function: "where", options: { resources: { cpu: one.task }, crashRetries: -1, ...member } };
          const { receipts } = await fleet.api.call("TaskService", "Submit", { tasks: [spec, spec, spec] });
          tasks.push(...receipts!.map((receipt) => receipt.taskId!));
        }
        // The gateway places groups meanwhile, so a reading may be torn. A real fault stays.
        ranInGroups += (await until("the sums hold", async () => [await checkSums(nodes)], 2000))[0]!;
      }
    } finally {
      await fleet.api.call("TaskService", "Cancel", { ids: tasks });
      await Promise.all([...groups.map(remove), ...[...nodes.keys()].map(leave)].map(async (done) => done));
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 5, endOnFailure: true });
  expect(ranInGroups).toBeGreaterThan(50);
});

test("busy nodes prepare a group together, and if one does not clear its share, all release theirs", async () => {
  const total = toUnits({ cpu: 1 });
  const [quick, slow] = [newSubscriberId(), newSubscriberId()];
  let slowOne: { free: Resources; ageMs: number } = { free: {}, ageMs: 1 };
  const reaches = (state: string) =>
    until(`the group is ${state}`, async () => {
      await beat(quick, total);
      await beat(slow, total, slowOne.free, [[slowOne.ageMs, minus(total, slowOne.free)]]);
      return (await group.state()) === state;
    });
  const reserved = async () => (await listNodes()).map((node) => node.reserved?.cpu ?? 0);

  const group = await placementGroup([{ cpu: 1 }, { cpu: 1 }], { strategy: "STRICT_SPREAD" });
  await reaches("PREPARED");
  slowOne = { free: {}, ageMs: 1e9 };
  await reaches("PENDING");
  await expect.poll(reserved).toEqual([0, 0]);
  slowOne = { free: {}, ageMs: 1 };
  await reaches("PREPARED");
  slowOne = { free: total, ageMs: 1 };
  await reaches("CREATED");
  expect(await reserved()).toEqual([1, 1]);
  await group.remove();
  for (const node of [quick, slow]) await store.run("leave", { node });
});
