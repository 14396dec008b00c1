import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { FleetError, messageOf } from "../core/errors.js";
import { GuardedPolicy } from "../core/scheduling/guarded-policy.js";
import type { LocalPolicy } from "../core/scheduling/local-policy.js";
import type { Logger } from "../services/host/log.js";
import { bundle } from "./deployment/bundle.js";

/** Loads the file that `--scheduler` names. Returns what makes a policy for each lease of the worker. */
export async function loadPolicy(file: string, log: Logger): Promise<() => LocalPolicy> {
  try {
    const Policy = await defaultExport(file);
    const trial =
      typeof Policy === "function" && Policy.prototype ? new (Policy as new () => LocalPolicy)() : undefined;
    if (typeof trial?.step !== "function" || typeof trial.withdraw !== "function") {
      throw new Error("Its default export must be a class with the methods step and withdraw.");
    }
    const onFault = (why: string) => log.warn({ file }, `the scheduler failed, and the default one takes over: ${why}`);
    return () => new GuardedPolicy(() => new (Policy as new () => LocalPolicy)(), onFault);
  } catch (error) {
    throw new FleetError("BAD_CONFIGURATION", `Cannot use ${file} as the scheduler. ${messageOf(error)}`);
  }
}

async function defaultExport(file: string): Promise<unknown> {
  const { code } = await bundle(file, { local: true });
  const folder = await mkdtemp(join(tmpdir(), "taskfleet-scheduler-"));
  try {
    const path = join(folder, "scheduler.mjs");
    await writeFile(path, code);
    return ((await import(pathToFileURL(path).href)) as { default?: unknown }).default;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
