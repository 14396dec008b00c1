// `taskfleet/testing`: a real fleet for a user's own tests.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { DEFAULT_NAMESPACE } from "../core/names.js";
import { isolatedEnv, runCommand, startServer, stopServer } from "./programs.js";

export interface TestFleetOptions {
  /** The CPUs that its worker offers, whatever the machine has. Default 2. */
  cpus?: number;
  /** Variables for the fleet and its tasks, besides this process's own. */
  env?: Record<string, string>;
  /** More flags of `taskfleet dev`, such as `["--resource", "gpu=1"]`. */
  flags?: string[];
}

export interface TestFleet extends AsyncDisposable {
  /** The gateway's `HOST:PORT`. */
  readonly address: string;
  /** The dashboard and the JSON API. */
  readonly httpUrl: string;
  /** The whole environment for a child process whose calls should go to this fleet. */
  readonly env: NodeJS.ProcessEnv;
  /** Runs a `taskfleet` command against this fleet, and returns what it printed. Rejects if the command fails. */
  command(...args: string[]): Promise<string>;
  /** Stops the fleet and deletes its data. Safe to repeat. */
  stop(): Promise<void>;
}

/**
 * Starts Redis, a gateway and a worker on free loopback ports, deploys `entry`, and sends this process's calls there.
 * The fleet shares nothing with any other, and cannot outlive this process.
 */
export async function startFleet(entry: string | URL, options: TestFleetOptions = {}): Promise<TestFleet> {
  const { cpus = 2, flags = [] } = options;
  const file = entry instanceof URL ? fileURLToPath(entry) : resolve(entry);
  const folder = await mkdtemp(join(tmpdir(), "taskfleet-"));
  const removeFolder = () => rm(folder, { recursive: true, force: true, maxRetries: 5 });
  const own = ["--port", "0", "--http-port", "0", "--data", folder, "--cache-dir", folder, "--cpus", String(cpus)];
  const [{ server, ready }, { connect }, { ambient }] = await Promise.all([
    startServer(["dev", file, ...own, ...flags], isolatedEnv(options.env)),
    // The SDK loads while the fleet starts.
    import("../sdk/connect.js"),
    import("../sdk/ambient.js"),
  ]).catch(async (error: unknown) => {
    await removeFolder();
    throw error;
  });

  const [, address = "", httpUrl = ""] = /gateway on (\S+), HTTP on (\S+)/.exec(ready) ?? [];
  const connection = connect({ address, namespace: DEFAULT_NAMESPACE, token: "", tls: false, reconnectTimeout: "10s" });
  const { client } = ambient;
  const env = isolatedEnv({ ...options.env, TASKFLEET_ADDRESS: address });

  let stopped: Promise<void> | undefined;
  async function stopOnce(): Promise<void> {
    const closed = connection.close();
    // A call that a test makes too late must fail, and not connect to wherever TASKFLEET_ADDRESS points.
    ambient.client ??= client;
    await closed.finally(() => stopServer(server, "SIGTERM").then(removeFolder));
  }
  const stop = () => (stopped ??= stopOnce());
  return { address, httpUrl, env, command: (...args) => runCommand(args, env), stop, [Symbol.asyncDispose]: stop };
}
