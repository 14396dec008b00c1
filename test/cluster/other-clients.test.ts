import { execFile } from "node:child_process";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Collector } from "../harness/collector.js";
import { sharedFleet } from "../harness/fleet.js";
import { runBlocks, shellBlocks } from "../harness/pages.js";
import { ROOT, taskfleet } from "../harness/processes.js";
import { condaProgram } from "../harness/programs.js";

const collector = await new Collector().start();
afterAll(() => collector.stop());
const fleet = sharedFleet({ entry: "examples/python/tasks.ts", env: collector.env });

const grpcurl = condaProgram("grpcurl", "grpcurl");
const python = condaProgram("grpcio-tools", "python3", { onlyOwn: true });

async function followThePage(env = {}) {
  const blocks = shellBlocks("grpc.md", "grpcurl");
  const PATH = `${dirname(grpcurl!)}:${process.env.PATH}`;
  const outputs = await runBlocks(blocks, { PATH, TASKFLEET_ADDRESS: fleet.address, TASKFLEET_TOKEN: "", ...env });
  const promised = blocks.flatMap((block, at) => [...block.matchAll(/^# (.*)/gm)].map(([, text]) => ({ at, text })));
  expect(promised.length).toBeGreaterThan(5);
  for (const { at, text } of promised) expect(outputs[at]).toContain(text);
}

it.skipIf(!grpcurl)("the commands of docs/grpc.md print what the page says", () => followThePage());

describe("with a token", () => {
  let TASKFLEET_TOKEN = "";
  beforeAll(async () => {
    TASKFLEET_TOKEN = (
      await taskfleet(["token", "create", "--role", "submit", "--redis", fleet.redis.url])
    ).stdout.trim();
  });

  it.skipIf(!grpcurl)("they do so again", () => followThePage({ TASKFLEET_TOKEN }));

  it.skipIf(!python)("the Python example puts, submits, watches and calls an actor, all in its own trace", async () => {
    const env = { TASKFLEET_ADDRESS: fleet.address, TASKFLEET_TOKEN };
    const { stdout } = await promisify(execFile)(python!, [join(ROOT, "examples/python/client.py")], { env });
    expect(stdout).toContain("put 20000000 bytes\n");
    expect(stdout.match(/^\w+ TASK_STATE_DONE$/gm)?.length).toBeGreaterThanOrEqual(3);
    expect(stdout).toMatch(/words 3000000\ntally 3000000\n$/);
    const traceId = stdout.match(/^trace (\w+)/)![1];
    const runs = () => collector.spans.filter((span) => span.traceId === traceId && span.name.startsWith("run "));
    await expect
      .poll(() => runs().map((span) => span.name))
      .toEqual(expect.arrayContaining(["run count", "run add", "run tally.add"]));
  });
});
