import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = `${ROOT}dist/cli/main.js`;

export interface ProgramOptions {
  env?: Record<string, string>;
  cwd?: string;
  /** A command that becomes the program, such as `nsenter` with its flags. */
  wrapper?: string[];
  /** Default: Node. */
  executable?: string;
}

/** A process, with its output kept. */
export class Program {
  stdout = "";
  stderr = "";
  readonly child;
  readonly exited: Promise<number | null>;

  constructor(
    args: string[],
    { env = {}, cwd = ROOT, wrapper = [], executable = process.execPath }: ProgramOptions = {},
  ) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(TASKFLEET|OTEL|VITEST)/.test(name));
    const [command, ...rest] = [...wrapper, executable, ...args];
    this.child = spawn(command!, rest, { cwd, env: { ...Object.fromEntries(inherited), ...env } });
    this.child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    this.child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    this.exited = once(this.child, "close").then(([code]) => code);
  }

  get pid(): number {
    return this.child.pid!;
  }

  get isRunning(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** Waits for a match on standard output, and fails if the process ends first. */
  async line(pattern: RegExp): Promise<RegExpMatchArray> {
    for (let ended = false; ; ) {
      const match = this.stdout.match(pattern);
      if (match) return match;
      if (ended) throw new Error(`Ended without printing ${pattern}:\n${this.stdout}${this.stderr}`);
      ended = await Promise.race([once(this.child.stdout, "data").then(() => false), this.exited.then(() => true)]);
    }
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    this.child.kill(signal);
    this.child.kill("SIGCONT");
    return this.exited;
  }
}

/** Runs the command to its end. */
export async function taskfleet(args: string[], options?: ProgramOptions) {
  const program = new Program([CLI, ...args], options);
  const code = await program.exited;
  return { code, stdout: program.stdout, stderr: program.stderr };
}

/** The executors whose command line mentions this folder, with their parents. */
export function executorsIn(folder: string): { pid: number; parent: number }[] {
  return readdirSync("/proc").flatMap((name) => {
    try {
      const command = /^\d+$/.test(name) ? readFileSync(`/proc/${name}/cmdline`, "utf8") : "";
      if (!command.includes("executor/main.js") || !command.includes(folder)) return [];
      const parent = readFileSync(`/proc/${name}/stat`, "utf8").split(") ")[1]!.split(" ")[1];
      return [{ pid: Number(name), parent: Number(parent) }];
    } catch {
      return [];
    }
  });
}
