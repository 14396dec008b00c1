import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { allows, ROLES, roleToProto } from "../../core/roles.js";
import { newSecret } from "../../core/tokens.js";
import { serviceDefinition } from "../../proto/load.js";
import { GrpcTransport } from "../../sdk/transport/grpc-transport.js";
import { resolveConnection } from "../../sdk/transport/options.js";
import { handlersOf, SERVICE_NAMES } from "../../services/api/handlers/index.js";
import { add, callsApi } from "../fixtures/security.js";
import { ON_SOCKET } from "../harness/backend.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { CLI, Program } from "../harness/processes.js";
import { frame, rawConnection } from "../harness/raw-grpc.js";
import { until } from "../harness/until.js";

const [PERMISSION_DENIED, UNAUTHENTICATED] = [7, 16];
const EMPTY = frame(Buffer.alloc(0));
const bearer = (secret) => ({ authorization: `Bearer ${secret}` });
const reasonOf = (promise) =>
  promise.then(
    () => "accepted",
    (error) => error.reason,
  );

function client(address, options = {}) {
  const api = new GrpcTransport(resolveConnection({ address, ...options }));
  onTestFinished(() => api.close());
  return api;
}

describe("a fleet with tokens", () => {
  const fleet = sharedFleet({ entry: "test/fixtures/security.ts" });
  const as = (token, namespace?) => client(fleet.address, { token, namespace });
  let admin = "";
  const make = async (role, by = admin) => {
    const { token, secret } = await as(by).call("TokenService", "CreateToken", { role: roleToProto(role) });
    return { id: token!.id!, secret: secret! };
  };
  const bootstrap = async (...flags) => {
    const made = await fleet.command(["token", "create", "--redis", fleet.redis.url, "--role", "admin", ...flags]);
    expect(made).toMatchObject({ code: 0, stdout: expect.stringMatching(/^tf_\S{43}\n$/) });
    return made.stdout.trim();
  };

  test("the first token closes the gateway, and ends the streams that were open", async () => {
    const watch = client(fleet.address).stream("TaskService", "WatchTasks", {});
    await watch.next();
    admin = await bootstrap("--name", "root");
    fleet.connect({ token: admin });
    expect(await add.run(1, 2)).toBe(3);
    const drain = async () => {
      for await (const _ of watch);
    };
    expect(await reasonOf(drain())).toBe("UNAUTHENTICATED");
    expect(await fleet.command(["run", "add", "1", "2"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("needs a token. Set TASKFLEET_TOKEN"),
    });
  });

  test("every RPC refuses no token, a wrong token and too low a role, and admits its own role", async () => {
    const call = rawConnection(fleet.address);
    const secrets = Object.fromEntries(await Promise.all(ROLES.map(async (role) => [role, (await make(role)).secret])));
    const statusOf = async (path, headers) => {
      const { stream, status } = call(path, headers);
      const replied = once(stream.end(EMPTY), "data").then(() => ({ code: 0, message: "" }));
      return Promise.race([status, replied]).finally(() => stream.close());
    };
    const methods = SERVICE_NAMES.flatMap((service) =>
      Object.entries(handlersOf(service)).map(
        ([name, { role }]) => [serviceDefinition(service)[name]!.path, role] as const,
      ),
    );
    await Promise.all(
      methods.map(async ([path, needed]) => {
        for (const headers of [{}, bearer(newSecret()), { authorization: admin }]) {
          expect((await statusOf(path, headers)).code, path).toBe(UNAUTHENTICATED);
        }
        for (const role of ROLES) {
          const { code, message } = await statusOf(path, bearer(secrets[role]));
          if (allows(role, needed)) expect(message, path).not.toMatch(/UNAUTHENTICATED|needs the role/);
          else expect(code, `${path} as ${role}`).toBe(PERMISSION_DENIED);
        }
      }),
    );
    expect((await statusOf("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", {})).code).toBe(
      UNAUTHENTICATED,
    );
    expect(await reasonOf(as(secrets.read).call("TaskService", "Submit", {}))).toBe("PERMISSION_DENIED");
    expect(await reasonOf(as(secrets.submit).call("DeploymentService", "Deploy", {}))).toBe("PERMISSION_DENIED");
    expect(await reasonOf(as(secrets.deploy).call("TokenService", "ListTokens", {}))).toBe("PERMISSION_DENIED");
  });

  test("a call that brings its own runtime environment, and so its own code, needs the role deploy", async () => {
    const request = { function: "echo", args: [{ json: "1" }], options: { runtimeEnv: { env: { MODE: "test" } } } };
    const callAs = async (role) => reasonOf(as((await make(role)).secret).call("TaskService", "Call", request));
    expect([await callAs("submit"), await callAs("deploy")]).toEqual(["PERMISSION_DENIED", "accepted"]);
  });

  test("a task may submit and read, but not deploy or make tokens", async () => {
    expect(await callsApi.run("DeploymentService", "GetDeployment")).toBe("allowed");
    expect(await callsApi.run("DeploymentService", "Deploy")).toBe("PERMISSION_DENIED");
    expect(await callsApi.run("TokenService", "CreateToken")).toBe("PERMISSION_DENIED");
    expect(await callsApi.run("constructor", "name")).toBe("PERMISSION_DENIED");
  });

  test("a caller with no token is answered before its message is read, and creates no namespace", async () => {
    const call = rawConnection(fleet.address);
    const send = (path) => {
      const { stream, status } = call(path, { "taskfleet-namespace": "squatted" });
      // The header promises 60 MB that never come: a gateway that read the message would wait for ever.
      stream.resume().write(frame(Buffer.alloc(1000), 60_000_000));
      return status.then(({ code }) => code);
    };
    expect(await send("/taskfleet.v1.TaskService/Submit")).toBe(UNAUTHENTICATED);
    expect(await send("/grpc.health.v1.Health/Watch")).toBe(UNAUTHENTICATED);
    expect(await send("/grpc.health.v1.Health/Check")).toBe(0);
    expect(await reasonOf(as(admin, "squatted").call("NodeService", "ListNodes", {}))).toBe("PERMISSION_DENIED");
    expect(await fleet.store.keys("*squatted*")).toEqual([]);
  });

  test("checking tokens, good or bad, does not read Redis for each call", async () => {
    const monitor = await (await fleet.storeOf("_fleet")).monitor();
    onTestFinished(() => monitor.disconnect());
    let reads = 0;
    monitor.on("monitor", (_time, args) => (reads += Number(args[1]?.endsWith(":tokens") ?? 0)));
    const [good, bad] = [as(admin), as(newSecret())];
    const started = Date.now();
    for (let count = 0; count < 100; count++) await good.call("ObjectService", "Free", {});
    const refusals = Array.from({ length: 200 }, () => reasonOf(bad.call("ObjectService", "Free", {})));
    expect(new Set(await Promise.all(refusals))).toEqual(new Set(["UNAUTHENTICATED"]));
    await until("the unknown token was looked up", () => reads > 0);
    expect(reads).toBeLessThan(Math.min(50, 3 + (Date.now() - started) / 40));
  });

  test("IDs, upload keys and token IDs of one namespace mean nothing in another", async () => {
    const [ours, theirs] = [as(admin), as(await bootstrap("--namespace", "other"))];
    const result = add.remote(20, 22);
    await result.get();
    const upload = await ours.upload({ encoding: "raw", data: Buffer.alloc(100_000, 1) });
    const { deployment } = await ours.call("DeploymentService", "GetDeployment", {});
    const objectIds = [result.id];

    const { results } = await theirs.call("ObjectService", "Get", { objectIds });
    expect(results![0]!.failure?.reason).toBe("UNKNOWN_REFERENCE");
    expect(await reasonOf(theirs.download(result.id))).toBe("UNKNOWN_REFERENCE");
    expect(await reasonOf(theirs.call("TaskService", "GetTask", { id: result.id }))).toBe("NOT_FOUND");
    expect(await reasonOf(theirs.call("TaskService", "Cancel", { ids: objectIds }))).toBe("NOT_FOUND");
    expect(await reasonOf(theirs.call("ObjectService", "Put", { value: { upload } }))).toBe("NOT_FOUND");
    const climbing = { ...upload, key: `../default/${upload.key}` };
    expect(await reasonOf(theirs.call("ObjectService", "Put", { value: { upload: climbing } }))).toBe(
      "INVALID_ARGUMENT",
    );
    expect(await reasonOf(theirs.call("DeploymentService", "Deploy", { deployment }))).toBe("NOT_FOUND");
    await theirs.call("ObjectService", "Free", { objectIds });
    const { id, secret } = await make("read");
    expect((await theirs.call("TokenService", "RevokeToken", { id })).revoked).toBeFalsy();
    expect((await theirs.call("TokenService", "ListTokens", {})).tokens).toMatchObject([{ namespace: "other" }]);
    const again = { role: "TOKEN_ROLE_ADMIN", secret } as const;
    expect(await reasonOf(theirs.call("TokenService", "CreateToken", again))).toBe("ALREADY_EXISTS");

    expect((await as(secret).call("ObjectService", "Get", { objectIds })).results).toMatchObject([{ json: "42" }]);
    expect(await reasonOf(ours.call("ObjectService", "Put", { value: { upload } }))).toBe("accepted");
  });

  test("revoking a token ends its streams and spares the others", async () => {
    const { id, secret } = await make("submit");
    const call = rawConnection(fleet.address);
    const [doomed, spared] = [secret, admin].map((token) => call("/taskfleet.v1.TaskService/Session", bearer(token)));
    await Promise.all([doomed!, spared!].map(({ stream }) => once(stream.resume(), "response")));
    const env = { TASKFLEET_TOKEN: admin };
    expect((await fleet.command(["token", "list"], env)).stdout).toMatch(
      new RegExp(`admin .* root\n[^]*${id}  submit`),
    );
    expect(await fleet.command(["token", "revoke", id], env)).toMatchObject({ code: 0 });
    expect(await doomed!.status).toMatchObject({ code: UNAUTHENTICATED, message: expect.stringContaining("revoked") });
    expect(await reasonOf(as(secret).call("NodeService", "ListNodes", {}))).toBe("UNAUTHENTICATED");
    spared!.stream.end();
    expect((await spared!.status).code).toBe(0);
  });

  test("a secret that is brought along works, and neither Redis, a log nor an error holds any secret", async () => {
    const secret = newSecret();
    for (let repeat = 0; repeat < 2; repeat++) {
      const create = new Program([CLI, "token", "create", "--role", "read", "--stdin", "--redis", fleet.redis.url]);
      create.child.stdin.end(`${secret}\r\n`);
      expect([await create.exited, create.stdout]).toEqual([0, ""]);
    }
    expect(await reasonOf(as(secret).call("NodeService", "ListNodes", {}))).toBe("accepted");
    const mistakes = await Promise.all([
      fleet.command(["token", "revoke", secret], { TASKFLEET_TOKEN: admin }),
      fleet.command(["run", "add"], { TASKFLEET_TOKEN: `${secret}\n${secret}` }),
    ]);
    expect(mistakes.map(({ code }) => code)).toEqual([1, 1]);
    const stored = JSON.stringify(await (await fleet.tokens()).read());
    const seen = [stored, ...[...mistakes, ...fleet.gateways, ...fleet.workers].map(({ stderr }) => stderr)].join();
    expect([seen.includes(secret), seen.includes(admin)]).toEqual([false, false]);
  });
});

describe("listening", () => {
  // Whatever these gateways bind, only this namespace, which has nothing but loopback, can reach it.
  const isolated = ["unshare", "--user", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"];

  test.runIf(ON_SOCKET)(
    "beyond loopback a gateway needs tokens, and revoking the last one does not open it",
    async () => {
      const fleet = await ownFleet({ gateways: 0, workers: [] });
      const start = (host) => {
        const flags = ["--redis", fleet.redis.url, "--blobs", fleet.blobs, "--host", host];
        const gateway = new Program([CLI, "gateway", ...flags], { wrapper: isolated });
        onTestFinished(() => void gateway.stop("SIGKILL"));
        return gateway;
      };
      for (const refused of [start("0.0.0.0"), start("::")]) {
        expect(await refused.exited).toBe(1);
        expect(refused.stderr).toMatch(/Refusing to listen on \S+ with no tokens.*taskfleet token create/);
      }

      const [table, secret] = [await fleet.tokens(), newSecret()];
      const { id } = await table.create("default", "admin", "", secret);
      const gateway = start("0.0.0.0");
      await gateway.line(/^ready: gateway on 0\.0\.0\.0:7070/);
      const list = async (env = {}) => {
        const wrapper = ["nsenter", "--user", "--net", "--preserve-credentials", "--target", String(gateway.pid)];
        const program = new Program([CLI, "token", "list"], { wrapper, env });
        await program.exited;
        return program.stdout + program.stderr;
      };
      expect(await list({ TASKFLEET_TOKEN: secret })).toContain(id);
      await table.revoke("default", id);
      await until("the token is refused", async () => (await list({ TASKFLEET_TOKEN: secret })).includes("revoked"));
      expect(await list()).toContain("needs a token");
      expect(gateway.stderr).toContain("clear text");
    },
  );

  test("the default is loopback, where --require-tokens closes a gateway that has none", async () => {
    const fleet = await ownFleet({ workers: [], gatewayFlags: ["--require-tokens"] });
    expect([fleet.address, fleet.gateways[0]!.httpUrl].join(" ")).toMatch(/^127\.0\.0\.1:\d+ http:\/\/127\.0\.0\.1:/);
    expect(await reasonOf(fleet.api.call("NodeService", "ListNodes", {}))).toBe("UNAUTHENTICATED");
  });
});
