import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { guard } from "../services/host/guard.js";
import type { Outcome, Round } from "./workloads.js";

/** A freshly started system. */
export interface Driver {
  /** Null if the system has no such feature. */
  run(round: Round): Promise<Outcome | null>;
  stop(): Promise<void>;
}

const ROUND_LIMIT_MS = 120_000;
const STOP_LIMIT_MS = 20_000;

/**
 * Starts a driver: a program that starts one system in the empty folder given as its last argument, reads a `Round` a
 * line on stdin, writes an `Outcome` (or null) a line on descriptor 3, all as JSON, and stops the system when stdin ends.
 */
export function startDriver([command, ...args]: readonly [string, ...string[]]): Driver {
  const folder = mkdtempSync(join(tmpdir(), "tf-bench-"));
  const logPath = join(folder, "driver.log");
  const log = openSync(logPath, "w");
  const child = spawn(command, [...args, folder], { detached: true, stdio: ["pipe", log, log, "pipe"] });
  closeSync(log);
  const kill = guard(Number(child.pid), "SIGKILL");
  const exited = once(child, "exit").finally(kill);
  const replies = createInterface(child.stdio[3] as Readable)[Symbol.asyncIterator]();
  // A driver that has died is reported by `run`, with its log.
  child.stdin?.on("error", () => {});

  async function within<T>(limitMs: number, work: Promise<T>): Promise<T> {
    const timer = setTimeout(kill, limitMs);
    return work.finally(() => clearTimeout(timer));
  }

  return {
    async run(round) {
      child.stdin?.write(`${JSON.stringify(round)}\n`);
      const reply = await within(ROUND_LIMIT_MS, replies.next());
      if (!reply.done) return JSON.parse(reply.value) as Outcome | null;
      const lastWords = readFileSync(logPath, "utf8").slice(-3000);
      throw new Error(`It ended, or gave no answer in ${ROUND_LIMIT_MS / 1000} s.\n${lastWords}`);
    },
    async stop() {
      child.stdin?.end();
      await within(STOP_LIMIT_MS, exited);
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
