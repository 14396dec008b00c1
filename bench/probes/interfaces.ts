import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { type Client, credentials, makeGenericClientConstructor } from "@grpc/grpc-js";
import type { CallResponse, GetResponse, SubmitResponse } from "../../proto/gen/index.js";
import { serviceDefinition } from "../../proto/load.js";
import { findCondaProgram } from "../conda-program.js";
import { range, sum } from "../workloads.js";
import { type Probe, perSecond, typicalMs } from "./probe.js";

function unary<Response>(address: string, service: "TaskService" | "ObjectService", method: string) {
  const Stub = makeGenericClientConstructor(serviceDefinition(service), service);
  const client = new Stub(address, credentials.createInsecure()) as Client & Record<string, () => void>;
  return promisify(
    client[method] as (request: object, done: (error: unknown, response: Response) => void) => void,
  ).bind(client);
}

const specOf = (n: number) => ({ function: "echo", args: [{ json: String(n) }] });

/** A stock grpc-js client that has only the proto. */
export const grpc: Probe = async (start) => {
  const { address } = await start();
  const call = unary<CallResponse>(address, "TaskService", "Call");
  const caller = async (calls: number) => {
    const results: number[] = [];
    for (const n of range(calls)) results.push(Number((await call(specOf(n))).results?.[0]?.json));
    return results;
  };
  const [submit, get] = [
    unary<SubmitResponse>(address, "TaskService", "Submit"),
    unary<GetResponse>(address, "ObjectService", "Get"),
  ];
  const batch = async () => {
    const { receipts = [] } = await submit({ tasks: range(500).map(specOf) });
    const { results = [] } = await get({ objectIds: receipts.flatMap((receipt) => receipt.returnIds ?? []) });
    return results.map((result) => Number(result.json));
  };
  const many = <T>(count: number, work: () => Promise<T>) => Promise.all(range(count).map(work));
  return {
    "Call from 64 callers, calls/s": await perSecond(
      6400,
      () => many(64, () => caller(100)),
      range(64).map(() => range(100)),
    ),
    "Call from one caller, ms": (await typicalMs(() => caller(300), range(300))) / 300,
    "Submit and Get in batches of 500, tasks/s": await perSecond(
      20_000,
      () => many(40, batch),
      range(40).map(() => range(500)),
    ),
  };
};

/** Stock grpcio, which has only the proto too. */
export const python: Probe = async (start) => {
  const program = findCondaProgram("grpcio-tools", "python3", { onlyOwn: true });
  if (!program) throw new Error("grpcio is not installed. Run: .ci/tools grpcio-tools");
  const { address } = await start();
  const inSource = (path: string) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
  const args = [inSource("bench/probes/batches.py"), address, inSource("proto"), "40", "500"];
  const client = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  const sums = createInterface(client.stdout)[Symbol.asyncIterator]();
  const round = async () => {
    client.stdin.write("\n");
    return Number((await sums.next()).value);
  };
  const rate = await perSecond(20_000, round, 40 * sum(range(500))).finally(() => client.stdin.end());
  return { "Submit and Get from Python in batches of 500, tasks/s": rate };
};

export const cli: Probe = async (start) => {
  const fleet = await start();
  const file = join(fleet.folder, "input.jsonl");
  writeFileSync(file, range(50_000).join("\n"));
  const mapped = range(50_000)
    .map((n) => `{"index":${n},"value":${n}}\n`)
    .join("");
  return {
    "taskfleet run, ms": await typicalMs(() => fleet.command("run", "echo", "7"), "7\n"),
    "taskfleet map over 50,000 lines, lines/s": await perSecond(
      50_000,
      () => fleet.command("map", "echo", file),
      mapped,
    ),
  };
};
