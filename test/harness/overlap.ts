// Reads the log in which tasks note their start ("+") and their end ("-").
import { existsSync, readFileSync } from "node:fs";

export function lines(file: string): string[] {
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
}

/** The most tasks that ran at once. */
export function peak(log: string): number {
  let running = 0;
  return Math.max(...lines(log).map((line) => (running += line === "+" ? 1 : -1)));
}
