import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { ROOT } from "./processes.js";

/** The `sh` blocks under a heading of a page in docs/, up to the next heading. */
export function shellBlocks(page: string, heading: string): string[] {
  const section = readFileSync(`${ROOT}docs/${page}`, "utf8")
    .split(/^#{2,} /m)
    .find((text) => text.startsWith(`${heading}\n`));
  const blocks = [...(section ?? "").matchAll(/^```sh\n(.*?)^```/gms)].map((match) => match[1]!);
  if (blocks.length === 0) throw new Error(`docs/${page} has no commands under "${heading}".`);
  return blocks;
}

/** Runs them in one shell, which stops at the first failure, and returns all that each printed. */
export async function runBlocks(blocks: string[], env: Record<string, string>, cwd = ROOT): Promise<string[]> {
  const script = ["exec 2>&1", blocks.join("\nprintf '\\0'\n")].join("\n");
  const { stdout } = await promisify(execFile)("bash", ["-eo", "pipefail", "-c", script], {
    cwd,
    env: { ...process.env, ...env },
  }).catch((error) => Promise.reject(new Error(`The page's commands failed:\n${error.stdout}`)));
  return stdout.split("\0");
}
