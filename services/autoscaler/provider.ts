import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { signalGroup } from "../host/guard.js";

/** Where workers come from. Each has a name, which it must join the fleet under. */
export interface Provider {
  /** Rejects if the worker could not be started, or has failed. It may stay pending for as long as the worker runs. */
  start(name: string): Promise<void>;
  /** For a worker that has left the fleet, or never joined it. */
  stop(name: string): Promise<void>;
}

/** A program and its arguments. */
export type Program = readonly [string, ...string[]];

const STOP_MS = 5 * 60_000;

/** Runs one program to start a worker, and perhaps another to stop it. They learn which from TASKFLEET_WORKER_NAME. */
export class ProgramProvider implements Provider {
  private readonly starters = new Map<string, ChildProcess>();

  constructor(
    private readonly programs: { start: Program; stop?: Program },
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async start(name: string): Promise<void> {
    const child = this.run(this.programs.start, name);
    this.starters.set(name, child);
    await succeeded(child).finally(() => this.starters.delete(name));
  }

  async stop(name: string): Promise<void> {
    try {
      if (this.programs.stop) await succeeded(this.run(this.programs.stop, name, STOP_MS));
    } finally {
      const pid = this.starters.get(name)?.pid;
      if (pid) signalGroup(pid, "SIGTERM");
    }
  }

  private run([program, ...args]: Program, name: string, timeout?: number): ChildProcess {
    // In a group of its own, so that a Ctrl-C that is meant for the autoscaler does not stop a busy worker.
    return spawn(program, args, {
      env: { ...this.env, TASKFLEET_WORKER_NAME: name },
      detached: true,
      stdio: ["ignore", process.stderr, process.stderr],
      timeout,
    });
  }
}

async function succeeded(child: ChildProcess): Promise<void> {
  const [code, signal] = (await once(child, "exit")) as [number | null, string | null];
  if (code !== 0) throw new Error(`it ended with ${signal ?? `code ${code}`}`);
}
