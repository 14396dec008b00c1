import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Code } from "../../core/errors.js";
import { newSecret } from "../../core/tokens.js";
import { requestType, serviceDefinition } from "../../proto/load.js";
import { SERVICE_NAMES } from "../../services/api/handlers/index.js";
import { count } from "../fixtures/harmless.js";
import { readRows } from "../harness/audit.js";
import { ownFleet } from "../harness/fleet.js";
import { MalformedRequests } from "../harness/malformed.js";
import { frame, rawConnection } from "../harness/raw-grpc.js";
import { until } from "../harness/until.js";

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const REQUESTS = Number(process.env.FUZZ_REQUESTS ?? 3000);
/** A round moves on after this long; what is still open must end once all tasks are cancelled. */
const PATIENCE_MS = 40;
const DONE = 8;

const METHODS = SERVICE_NAMES.flatMap((service) =>
  Object.entries(serviceDefinition(service)).map(([name, method]) => ({
    ...method,
    name,
    type: requestType(service, name),
  })),
);
/** These have the most fields to get wrong, so few of their requests get past the door. */
const ROUND = METHODS.flatMap((method) => Array(/^(Call|Submit)$/.test(method.name) ? 8 : 1).fill(method));

test(`${REQUESTS} malformed requests crash nothing, hang nothing and corrupt nothing (FUZZ_SEED=${SEED})`, {
  timeout: 60_000 + REQUESTS * 30,
}, async () => {
  // Should a request name a package, no registry is asked for it.
  const fleet = await ownFleet({ entry: "test/fixtures/harmless.ts", env: { npm_config_offline: "true" } });
  const token = newSecret();
  const { id: tokenId } = await (await fleet.tokens()).create("default", "admin", "", token);
  fleet.connect({ token });
  const { deployment } = await fleet.api.call("DeploymentService", "GetDeployment", {});
  const requests = new MalformedRequests(SEED, new Set([tokenId]));
  requests.learn(await fleet.api.call("NodeService", "ListNodes", {}));
  // One that knew the worker's ID would drain it.
  const strangers = new MalformedRequests(SEED, new Set());
  const call = rawConnection(fleet.address);
  const open = new Set<string>();
  const faults: string[] = [];
  const accepted = new Map<string, number>();

  async function send({ name, path, type, requestStream, responseDeserialize }: (typeof METHODS)[number]) {
    const messages = Array.from({ length: requestStream ? requests.pick([0, 1, 2, 3]) : 1 }, () =>
      (name === "DrainNode" ? strangers : requests).request(type),
    );
    const described = `${name} ${messages.map((bytes) => bytes.toString("base64").slice(0, 400)).join(" ")}`;
    const { stream, status } = call(path, { authorization: `Bearer ${token}` });
    let unread = Buffer.alloc(0);
    stream.on("data", (data) => {
      unread = Buffer.concat([unread, data]);
      for (let end = 0; unread.length >= 5 && unread.length >= (end = 5 + unread.readUInt32BE(1)); ) {
        const reply = responseDeserialize(unread.subarray(5, end));
        unread = unread.subarray(end);
        requests.learn(reply);
        const internal = /"reason":"INTERNAL".{0,300}/.exec(JSON.stringify(reply));
        if (internal) faults.push(`${internal[0]} from ${described}`);
      }
    });
    stream.end(Buffer.concat(messages.map((bytes) => frame(bytes))));
    // A watch has no end, and a wait may be for something that never comes.
    if (/^(Watch|Wait)/.test(name) && !(await Promise.race([status, sleep(PATIENCE_MS * 5)]))) return stream.close();
    open.add(described);
    const { code, message } = await status;
    open.delete(described);
    if (code === 0) accepted.set(name, (accepted.get(name) ?? 0) + 1);
    else if (code === Code.INTERNAL || !/^[A-Z_]+: ./.test(message))
      faults.push(`${code} ${message} from ${described}`);
  }

  // Requests that are accepted may replace the code, or pause it.
  const restore = () =>
    Promise.all([
      fleet.api.call("DeploymentService", "Deploy", { deployment }),
      ...deployment!.functions!.map(({ name }) => fleet.api.call("FlowService", "Resume", { function: name })),
    ]);
  for (let sent = 0; sent < REQUESTS; sent += ROUND.length) {
    await Promise.race([Promise.all(ROUND.map(send)), sleep(PATIENCE_MS)]);
    await restore();
  }
  await until(
    "every call has ended",
    async () => {
      const unfinished = [...(await readRows(fleet.store)).values()].filter((row) => row.head && row.state < DONE);
      await fleet.api.call("TaskService", "Cancel", { ids: unfinished.map((row) => row.head + row.key) });
      if (open.size > 0) throw new Error([...open].slice(0, 5).join("\n"));
      return unfinished.length === 0;
    },
    40_000,
  );

  expect(faults.slice(0, 10)).toEqual([]);
  const failures = Object.values(await fleet.store.hgetall("tf:{default}:values"));
  expect(failures.filter((text) => text.includes('"reason":"INTERNAL"')).slice(0, 5)).toEqual([]);
  // Requests that were all refused at the door would prove little.
  for (const name of ["Call", "Submit", "Session", "Put", "Get", "Cancel"])
    expect(accepted.get(name), name).toBeGreaterThan(2);
  if (process.env.FUZZ_SEED) console.log("accepted:", accepted);
  expect([...fleet.gateways, ...fleet.workers].map((server) => server.isRunning)).toEqual([true, true]);
  await restore();
  expect(await count.run(1, 2)).toBe(2);
});
