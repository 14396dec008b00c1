import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { Command } from "commander";
import { FleetError, messageOf, quote } from "../../core/errors.js";
import { addFlags, toggle } from "../flags.js";
import { asJson, starter } from "../starter.js";
import { printable } from "../terminal.js";

interface Manifest {
  type?: string;
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
}

export const init = addFlags(new Command("init"), [
  toggle("--typescript", "write TypeScript (default: if there is a tsconfig.json)"),
  toggle("--commonjs", "write CommonJS, not ES modules"),
])
  .description("write a small working project; in an existing one, add two files in its own style")
  .argument("[folder]", "where", ".")
  .addHelpText("after", "\nExamples:\n  taskfleet init my-fleet --typescript\n  taskfleet init --commonjs")
  .action((folder: string, flags: { commonjs?: boolean; typescript?: boolean }) => {
    const isTaken = (name: string) => existsSync(join(folder, name));
    const manifest = readManifest(folder);
    if (flags.commonjs && manifest?.type === "module") {
      throw new FleetError("INVALID_ARGUMENT", 'This project has "type": "module". Leave out --commonjs.');
    }
    const isNew = !manifest || isBare(folder, manifest);
    const type = (isNew ? !flags.commonjs : manifest.type === "module") ? "module" : "commonjs";
    const typescript = flags.typescript || isTaken("tsconfig.json");
    const { sources, settings, scripts, tools } = starter({ type, typescript });
    const taken = Object.keys(sources).find(isTaken);
    if (taken) throw new FleetError("ALREADY_EXISTS", `${quote(join(folder, taken))} exists, so nothing was written.`);

    const has = { ...manifest?.devDependencies, ...manifest?.dependencies };
    const files = Object.entries({ ...sources, ...settings }).filter(([name]) => !isTaken(name));
    if (isNew) {
      const dependencies = { ...manifest?.dependencies, ...(!has.taskfleet && { taskfleet: ownOrigin() }) };
      files.push(["package.json", asJson({ private: true, type, scripts, ...manifest, dependencies })]);
    }
    try {
      mkdirSync(folder, { recursive: true });
      for (const [name, text] of files) writeFileSync(join(folder, name), text);
    } catch (error) {
      throw new FleetError("INVALID_ARGUMENT", `Cannot write the project: ${messageOf(error)}`);
    }

    const lacking = tools.filter((name) => !has[name]);
    const steps = [
      !has.taskfleet && (isNew ? "npm install" : `npm install ${shellWord(ownOrigin())}`),
      lacking.length > 0 && `npm install --save-dev ${lacking.join(" ")}`,
      `npx ${scripts.dev}`,
      `${typescript ? "npx " : ""}${scripts.start}    # in another terminal`,
    ].filter((step) => step !== false);
    const wrote = `Wrote ${files.map(([name]) => name).join(", ")}. Next${folder === "." ? "" : ` in ${folder}`}:`;
    console.log(printable([`${wrote}\n`, ...steps].join("\n  ")));
  });

function readManifest(folder: string): Manifest | undefined {
  const file = join(folder, "package.json");
  if (!existsSync(file)) return undefined;
  try {
    return { ...(JSON.parse(readFileSync(file, "utf8").trim()) as Manifest) };
  } catch (error) {
    throw new FleetError("INVALID_ARGUMENT", `Cannot read ${quote(file)}: ${messageOf(error)}`);
  }
}

/** What `npm install` makes of an empty folder has no style of its own yet. */
function isBare(folder: string, manifest: Manifest): boolean {
  return (
    Object.keys(manifest).every((key) => /^(dependencies|devDependencies|allowScripts)$/.test(key)) &&
    readdirSync(folder).every((name) => /^(package(-lock)?\.json|node_modules|\.git(ignore)?|.*\.tgz)$/.test(name))
  );
}

/** Where this copy was installed from. A registry may have some other package under its bare name. */
function ownOrigin(): string {
  const root = dirname(createRequire(import.meta.url).resolve("taskfleet/package.json"));
  const project = resolve(root, "../..");
  const manifest = basename(dirname(root)) === "node_modules" ? readManifest(project) : undefined;
  const origin = manifest?.dependencies?.taskfleet ?? manifest?.devDependencies?.taskfleet ?? `file:${root}`;
  return origin.startsWith("file:") ? `file:${resolve(project, origin.slice("file:".length))}` : origin;
}

function shellWord(origin: string): string {
  return `'${`taskfleet@${origin}`.replaceAll("'", "'\\''")}'`;
}
