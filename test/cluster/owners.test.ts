import { expect, test } from "vitest";
import { connect, placementGroup } from "../../sdk/index.js";
import { ownerId } from "../../sdk/owner.js";
import { sharedFleet } from "../harness/fleet.js";
import { until } from "../harness/until.js";

const fleet = sharedFleet({ workers: [] });

const leaseEnd = async (id: string) => Number(await fleet.store.zscore("tf:{default}:owner-leases", id.slice(8)));

test("a client renews its lease, and releases it when it closes", async () => {
  const connection = connect({ address: fleet.address, ownerLease: "3s" });
  const id = await ownerId();
  const first = await leaseEnd(id);
  expect(first).toBeGreaterThan(0);
  await until("it is renewed", async () => (await leaseEnd(id)) > first);
  await connection.close();
  expect(await leaseEnd(id)).toBe(0);
});

test("a lease that is not renewed runs out", async () => {
  const id = "ab".repeat(20);
  expect(await fleet.api.call("OwnerService", "RenewLease", { ownerId: id, leaseMs: 1000 })).toEqual({ leaseMs: 1000 });
  await until("it has run out", async () => (await leaseEnd(id)) === 0);
});

test("a bad ID or length is refused", async () => {
  const renew = (request: object) => fleet.api.call("OwnerService", "RenewLease", request);
  await expect(renew({})).rejects.toThrow("The owner ID must be 40 hex digits");
  await expect(renew({ ownerId: "ab".repeat(20), leaseMs: 5 })).rejects.toThrow("not 5 ms");
});

test("a client keeps its group through an outage of every gateway that is longer than its lease", async () => {
  await using _connection = connect({ address: fleet.address, ownerLease: "3s" });
  const group = await placementGroup([{ cpu: 1 }]);
  const id = await ownerId();
  const gateway = fleet.gateways[0]!;
  await until("maintenance has run", () => fleet.store.exists("tf:{default}:maintained-at"));
  gateway.child.kill("SIGSTOP");
  await until("the lease is long over", async () => (await leaseEnd(id)) < Date.now() - 300);
  gateway.child.kill("SIGCONT");
  await until(
    "maintenance has seen the outage",
    async () => Number(await fleet.store.get("tf:{default}:owners-resumed-at")) > Date.now() - 3000,
  );
  expect(await group.state()).toBe("PENDING");
});
