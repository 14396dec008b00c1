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

/**
 * A page's `ts` blocks as modules, by file name, with each line where it is in the page. A block starts a module if it
 * imports something or its first line is a name such as `// tasks.ts`. Any other block continues the one before.
 */
export function typeScriptModules(page: string): Record<string, string> {
  const text = readFileSync(`${ROOT}${page}`, "utf8");
  const modules: Record<string, string> = {};
  let name: string | undefined;
  for (const { 1: code = "", index } of text.matchAll(/^```(?:ts|typescript)\n(.*?)^```/gms)) {
    const line = text.slice(0, index).split("\n").length;
    if (!name || /^import |^\/\/ [\w.-]+\.ts\b/m.test(code))
      name = /^\/\/ ([\w.-]+\.ts)\b/.exec(code)?.[1] ?? `${line}.ts`;
    const before = modules[name] ?? "";
    modules[name] = before + "\n".repeat(line + 1 - before.split("\n").length) + code;
  }
  return modules;
}
