import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { LIMITS } from "../../core/limits.js";
import { allows, ROLES, roleToProto } from "../../core/roles.js";
import { handlersOf, SERVICE_NAMES } from "../../services/api/handlers/index.js";
import { sharedFleet } from "../harness/fleet.js";

const fleet = sharedFleet({ entry: "test/fixtures/dashboard.ts", gatewayFlags: ["--http-name", "Fleet.Test"] });

/** Always to this fleet's gateway, whatever the headers say. */
async function start(path, body, headers = {}, method = "POST") {
  const options = { method, path, headers: { "content-type": "application/json", ...headers } };
  const sent = request(fleet.gateways[0]!.httpUrl, options).end(typeof body === "object" ? JSON.stringify(body) : body);
  return (await once(sent, "response"))[0];
}

async function post(rpc, body, headers?) {
  const response = await start(`/api/${rpc}`, body, headers);
  return { status: response.statusCode, ...JSON.parse(await text(response)) };
}

async function get(path, headers?) {
  return (await start(path, undefined, headers, "GET")).resume();
}

test("a function is called with JSON, and bytes travel as base64", async () => {
  const called = await post("TaskService/Call", { function: "total", args: [{ json: "1" }, { json: "2" }] });
  expect(called).toMatchObject({ status: 200, results: [{ json: "3" }] });
  const { objectId } = await post("ObjectService/Put", '\uFEFF{"value": {"raw": "AP8="}}\r\n');
  expect(await post("ObjectService/Get", { object_ids: [objectId] })).toMatchObject({ results: [{ raw: "AP8=" }] });
  expect(await post("NodeService/ListNodes", "")).toMatchObject({ nodes: [{ joinedAtMs: expect.any(Number) }] });
});

test.each([
  ["TaskService/GetTask", "{", 400, /not a GetTaskRequest/],
  ["TaskService/GetTask", { idd: "" }, 400, /"idd" is unknown/],
  ["TaskService/GetTask", { id: 7 }, 400, /GetTaskRequest.id/],
  ["TaskService/GetTask", "null", 400, /not a GetTaskRequest/],
  ["OperationsService/ListTasks", { pageSize: -1 }, 400, /page_size/],
  ["TaskService/GetTask", { id: "0".repeat(40) }, 404, /No task has/],
  ["TaskService/constructor", {}, 404, /no RPC/],
  ["TaskService/Session", {}, 400, /needs gRPC/],
  ["ObjectService/Put", { value: { json: " ".repeat(LIMITS.jsonRequestBytes) } }, 400, /over the limit/],
])("%s refuses bad request %# and names the cause", async (rpc, body, status, message) => {
  expect(await post(rpc, body)).toMatchObject({ status, error: { message: expect.stringMatching(message) } });
});

test("only addresses, localhost and the given names pass as Host", async () => {
  for (const host of ["localhost:1", "127.0.0.1", "[::1]:7071", "fleet.test", "FLEET.test:443"]) {
    expect((await get("/", { host })).statusCode, host).toBe(200);
  }
  for (const host of ["other.test", "localhost.other.test", "127.0.0.1.other.test", "a.fleet.test"]) {
    expect((await get("/", { host })).statusCode, host).toBe(403);
    const refused = await post("NodeService/ListNodes", {}, { host, origin: `http://${host}` });
    expect(refused.error.message).toContain("--http-name");
  }
  expect((await get("/healthz", { host: "other.test" })).statusCode).toBe(200);
});

test("the API answers its own origin and programs, and no other page", async () => {
  const statusWith = async (headers) => (await post("NodeService/ListNodes", {}, headers)).status;
  expect(await statusWith({ origin: fleet.gateways[0]!.httpUrl })).toBe(200);
  expect(await statusWith({ origin: "https://proxy.test", "sec-fetch-site": "same-origin" })).toBe(200);
  for (const origin of ["http://other.test", "http://127.0.0.1:1", "null"]) {
    expect(await statusWith({ origin }), origin).toBe(403);
  }
  expect(await statusWith({ "sec-fetch-site": "same-site" })).toBe(403);
  expect(await statusWith({ "content-type": "text/plain" })).toBe(400);
  expect((await get("/api/NodeService/ListNodes")).statusCode).toBe(400);
});

test("the page comes with a strict policy, and no other file is served", async () => {
  const { headers } = await get("/");
  expect(headers["content-security-policy"]).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
  expect(headers["content-security-policy"]).not.toMatch(/unsafe|\*|data:/);
  expect((await get("/", { "if-none-match": headers.etag })).statusCode).toBe(304);
  for (const path of ["/../routes.js", "/%2e%2e/routes.js", "/constructor"]) {
    expect((await get(path)).statusCode, path).toBe(404);
  }
});

test("every RPC needs the token and role that it needs over gRPC, and a revocation ends a stream", async () => {
  const bearer = (secret) => ({ authorization: `Bearer ${secret}` });
  const { secret: admin } = await post("TokenService/CreateToken", { role: "TOKEN_ROLE_ADMIN" });
  fleet.connect({ token: admin });
  const make = (role) => post("TokenService/CreateToken", { role: roleToProto(role) }, bearer(admin));
  const tokens = await Promise.all(ROLES.map(async (role) => ({ role, ...(await make(role)) })));
  for (const service of SERVICE_NAMES) {
    for (const [method, handler] of Object.entries(handlersOf(service))) {
      if ("session" in handler || "clientStream" in handler) continue;
      const rpc = `${service}/${method}`;
      expect((await post(rpc, "{")).status, rpc).toBe(401);
      for (const { role, secret } of tokens) {
        // A caller that is admitted gets as far as the broken body.
        expect((await post(rpc, "{", bearer(secret))).status, rpc).toBe(allows(role, handler.role) ? 400 : 403);
      }
    }
  }
  const { secret, token } = tokens[0];
  expect((await post("settings", {})).status).toBe(401);
  expect((await post("settings", {}, { ...bearer(secret), "taskfleet-namespace": "other" })).status).toBe(403);

  const watch = await start("/api/TaskService/WatchTasks", {}, bearer(secret));
  await post("TokenService/RevokeToken", { id: token.id }, bearer(admin));
  const lines = (await text(watch)).trim().split("\n");
  expect(watch.statusCode).toBe(200);
  expect(JSON.parse(lines.at(-1)!).error.reason).toBe("UNAUTHENTICATED");
});
