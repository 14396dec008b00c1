import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { FleetError, quote } from "../../core/errors.js";
import { describeResources } from "../../core/scheduling/resources.js";
import type { Transport } from "../../sdk/transport/transport.js";
import type { Program } from "../../services/autoscaler/provider.js";
import type { LogLevel } from "../../services/host/log.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, durationFlag, flag, wholeNumber } from "../flags.js";
import { storeFlags, totalResources, type WorkerFlags, workerFlags } from "../server-flags.js";

interface AutoscaleFlags extends ClientFlags, Pick<WorkerFlags, "cpus" | "resource"> {
  min: number;
  max: number;
  pool: string;
  forResource?: string;
  idle: number;
  backlog: number;
  ahead: number;
  joinTimeout: number;
  interval: number;
  startCommand?: string;
  stopCommand?: string;
  logLevel: LogLevel;
  grace: number;
}

const MAIN = fileURLToPath(new URL("../main.js", import.meta.url));
const SHARED = ["cpus", "resource", "log-level", "grace"];

const own = [
  flag("--max <count>", "the most workers to have", wholeNumber(1, 10_000)).makeOptionMandatory(),
  flag("--min <count>", "the fewest", wholeNumber(0, 10_000)).default(0),
  flag("--pool <name>", "names its workers; each autoscaler of a namespace needs its own", poolName).default("auto"),
  flag("--for-resource <name>", "scale only for work that asks for this resource, such as gpu"),
  durationFlag("--idle <duration>", "drain a worker that has been idle this long", "5m"),
  durationFlag("--backlog <duration>", "how much measured work may be queued for each place that runs it", "2s"),
  durationFlag("--ahead <duration>", "start workers this long before delayed or scheduled work is due", "30s"),
  durationFlag("--join-timeout <duration>", "give up on a worker that has not joined by then", "10m"),
  durationFlag("--interval <duration>", "how often to look", "1s"),
  flag(
    "--start-command <line>",
    "a shell line that starts the worker $TASKFLEET_WORKER_NAME (default: a process here)",
  ),
  flag("--stop-command <line>", "a shell line that removes it, after it has left the fleet"),
  ...[...workerFlags(), ...storeFlags({ embedded: false })].filter((option) => SHARED.includes(option.name())),
];

export const autoscale = addFlags(new Command("autoscale"), own, clientFlags())
  .description("start and drain workers as work comes and goes")
  .argument("[worker-flags...]", "after --, the flags of `taskfleet worker` for workers on this machine")
  .addHelpText(
    "after",
    "\nExample:\n  taskfleet autoscale --max 4 --cpus 2 -- --redis redis://localhost --blobs ./blobs",
  )
  .action(async (workerArgs: string[], flags: AutoscaleFlags) => {
    const worker = totalResources(flags);
    checkFlags(flags, workerArgs);
    const [{ Autoscaler }, { ProgramProvider }, { createLog }, { stopOnSignal }] = await Promise.all([
      import("../../services/autoscaler/autoscaler.js"),
      import("../../services/autoscaler/provider.js"),
      import("../../services/host/log.js"),
      import("../../services/host/shutdown.js"),
    ]);
    const [transport, log] = [openTransport(flags), createLog("autoscaler", flags.logLevel)];
    const shell = (line?: string): Program | undefined => (line ? ["/bin/sh", "-c", line] : undefined);
    const start = shell(flags.startCommand) ?? [process.execPath, MAIN, "worker", ...workerArgs];
    const variables = workerVariables(flags, flags.namespace || (await namespaceOfToken(transport)));
    const provider = new ProgramProvider({ start, stop: shell(flags.stopCommand) }, variables);
    const { idle: idleMs, backlog: backlogMs, ahead: aheadMs, joinTimeout: joinMs, interval } = flags;
    const options = { ...flags, worker, idleMs, backlogMs, aheadMs, joinMs, intervalMs: Math.max(10, interval) };
    const autoscaler = new Autoscaler(
      (method, request) => transport.call("NodeService", method, request),
      provider,
      options,
      log,
    );
    await autoscaler.check();

    const stopping = new AbortController();
    const running = autoscaler.run(stopping.signal);
    stopOnSignal(flags.grace, async (hurry) => {
      stopping.abort();
      await running;
      if (flags.startCommand) return;
      const busy = await autoscaler.windDown(hurry).catch(() => []);
      for (const { id } of busy) log.warn(`node ${id} is busy, and runs on: \`taskfleet drain ${id}\` stops it`);
    });
    console.log(`ready: pool ${flags.pool} of ${flags.min} to ${flags.max} workers with ${describeResources(worker)}`);
  });

function poolName(text: string): string {
  if (/^[a-z][a-z0-9-]{0,39}$/.test(text)) return text;
  throw new Error('It must be up to 40 lower-case letters, digits or "-", starting with a letter.');
}

function checkFlags(flags: AutoscaleFlags, workerArgs: string[]): void {
  const refuse = (message: string) => new FleetError("BAD_CONFIGURATION", message);
  if (flags.min > flags.max) throw refuse(`--min ${flags.min} is more than --max ${flags.max}.`);
  if (flags.forResource && !Object.hasOwn(totalResources(flags), flags.forResource)) {
    throw refuse(`The workers are to be for ${quote(flags.forResource)}, and no --resource gives them any.`);
  }
  if (flags.startCommand) {
    if (workerArgs.length > 0) throw refuse("With --start-command, the worker's flags belong in that command.");
    return;
  }
  const given = (name: string) => workerArgs.some((arg) => arg.split("=")[0] === `--${name}`);
  const ours = ["cpus", "resource", "namespace", "worker-name"].find(given);
  if (ours) throw refuse(`The autoscaler sets --${ours} for its workers: do not give it after "--".`);
  const missing = ["redis", "blobs"].find((name) => !given(name) && !process.env[`TASKFLEET_${name.toUpperCase()}`]);
  if (missing) throw refuse(`Workers on this machine need --${missing}: give it after "--", or set its variable.`);
}

/** Workers have no token to imply it, and would otherwise join the default namespace. */
async function namespaceOfToken(transport: Transport): Promise<string | undefined> {
  return (await transport.call("TokenService", "ListTokens", {})).tokens?.[0]?.namespace;
}

/** A worker reads its flags from these. The autoscaler's own token is of no use to it. */
function workerVariables({ cpus, resource }: AutoscaleFlags, namespace: string | undefined): NodeJS.ProcessEnv {
  const shape = { TASKFLEET_CPUS: String(cpus), TASKFLEET_RESOURCE: resource?.join(",") };
  return { ...process.env, ...shape, TASKFLEET_NAMESPACE: namespace, TASKFLEET_TOKEN: undefined };
}
