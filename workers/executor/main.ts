// An executor: loads one bundle, and runs the tasks that its supervisor sends. Arguments: the bundle, a spool folder.

import { inspect } from "node:util";
import { failureOf } from "../../core/failure.js";
import { ambient } from "../../sdk/ambient.js";
import type { ToExecutor } from "../link/messages.js";
import { TRACE_FLAG } from "../link/spans.js";
import { Attempt } from "./attempt.js";
import { captureConsole } from "./console.js";
import { Link } from "./link.js";
import { receiveReply } from "./link-transport.js";
import { loadBundle } from "./load.js";
import { run, withdraw } from "./run.js";

const MEMORY_REPORT_MS = 100;

const link = new Link(receive);
let memoryReportedAt = 0;

function receive(message: ToExecutor): void {
  switch (message.kind) {
    case "run":
      return void run(message, link).then(reportMemory);
    case "abort":
      return withdraw(message.attempt) ? undefined : Attempt.running.get(message.attempt)?.abort(message.failure);
    case "session":
      return Attempt.running.get(message.attempt)?.transport?.receiveSession(message);
    case "reply":
      return receiveReply(message);
  }
}

function reportMemory(): void {
  if (performance.now() - memoryReportedAt >= MEMORY_REPORT_MS) {
    memoryReportedAt = performance.now();
    link.send({ kind: "memory", rssBytes: process.memoryUsage.rss() });
  }
}

// After an uncaught error the process cannot be trusted, but its scope says which task is to blame.
process.on("uncaughtException", (error) => {
  const attempt = (ambient.scopes.getStore() as Attempt | undefined)?.assignment?.handle;
  console.error(error);
  link.send({ kind: "fatal", attempt, message: inspect(error).slice(0, 4000) });
  process.exit(1);
});
process.on("exit", () => link.journal());

captureConsole(link);
if (process.argv.includes(TRACE_FLAG)) (await import("./tracing.js")).registerTracing(link);
await loadBundle(process.argv[2] ?? "").then(
  () => link.send({ kind: "loaded" }),
  (error: unknown) => link.send({ kind: "broken", failure: failureOf(error) }),
);
