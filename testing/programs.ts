// Runs this package's command as a child process.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { guard } from "../services/host/guard.js";

const MAIN = fileURLToPath(new URL("../cli/main.js", import.meta.url));

/** This process's variables and `extra`, less its own TASKFLEET_* settings, which may name a real fleet or its stores. */
export function isolatedEnv(extra: Record<string, string> = {}): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("TASKFLEET_"));
  return { ...Object.fromEntries(inherited), ...extra };
}

/** Returns what it printed. If it fails, so does this, with its standard error in the message. */
export async function runCommand(args: string[], env: NodeJS.ProcessEnv): Promise<string> {
  return (await promisify(execFile)(process.execPath, [MAIN, ...args], { env, maxBuffer: Infinity })).stdout;
}

/** Resolves once it has printed its `ready` line. It cannot outlive this process, and prints to our standard error. */
export async function startServer(
  args: string[],
  env: NodeJS.ProcessEnv,
): Promise<{ server: ChildProcess; ready: string }> {
  const server = spawn(process.execPath, [MAIN, ...args], { env, stdio: ["ignore", "pipe", "pipe"], detached: true });
  await once(server, "spawn");
  server.on("exit", guard(Number(server.pid), "SIGKILL"));
  return new Promise((resolve, reject) => {
    let isReady = false;
    let complaints = "";
    createInterface(server.stderr).on("line", (line) => (isReady ? console.error(line) : (complaints += `${line}\n`)));
    createInterface(server.stdout).on("line", (line) => {
      if (isReady) return console.error(line);
      if (!line.startsWith("ready")) return;
      isReady = true;
      process.stderr.write(complaints);
      resolve({ server, ready: line });
    });
    server.on("close", () => reject(new Error(`taskfleet ${args[0]} did not start.\n${complaints}`)));
  });
}

/** Safe to repeat. */
export async function stopServer(server: ChildProcess | undefined, signal: NodeJS.Signals): Promise<void> {
  if (server?.kill(signal)) await once(server, "exit");
}
