import { pathToFileURL } from "node:url";
import { FleetError, quote } from "../../core/errors.js";
import { ambient } from "../../sdk/ambient.js";
import * as sdk from "../../sdk/index.js";

/** Imports a bundle, whose functions then stand in `ambient.functions`. */
export async function loadBundle(path: string): Promise<void> {
  process.setSourceMapsEnabled(true);
  Object.assign(globalThis, { [Symbol.for("taskfleet.sdk")]: sdk });
  ambient.inExecutor = true;
  try {
    await import(pathToFileURL(path).href);
  } catch (cause) {
    const detail = cause instanceof Error ? userFrames(cause) : quote(String(cause));
    throw new FleetError("BROKEN_MODULE", `The module threw while it was being imported:\n${detail}`, { cause });
  }
}

function userFrames(error: Error): string {
  const lines = (error.stack ?? String(error)).split("\n");
  const own = new URL(".", import.meta.url).href;
  return lines
    .filter((line) => !(/^\s+at /.test(line) && (line.includes("node:internal") || line.includes(own))))
    .join("\n");
}
