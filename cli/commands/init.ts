import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { FleetError, messageOf, quote } from "../../core/errors.js";
import { addFlags, toggle } from "../flags.js";
import { starterFiles } from "../starter.js";
import { printable } from "../terminal.js";

export const init = addFlags(new Command("init"), [toggle("--commonjs", "write CommonJS, not ES modules")])
  .description("write a small working project; in an existing one, add two files in its own style")
  .argument("[folder]", "where", ".")
  .addHelpText("after", "\nExamples:\n  taskfleet init my-fleet\n  taskfleet init --commonjs")
  .action((folder: string, flags: { commonjs?: boolean }) => {
    const type = typeOfProject(join(folder, "package.json"));
    if (flags.commonjs && type === "module") {
      throw new FleetError("INVALID_ARGUMENT", 'This project has "type": "module". Leave out --commonjs.');
    }
    const { sources, settings } = starterFiles(type ?? (flags.commonjs ? "commonjs" : "module"));
    const isTaken = (name: string) => existsSync(join(folder, name));
    const taken = Object.keys(sources).find(isTaken);
    if (taken) throw new FleetError("ALREADY_EXISTS", `${quote(join(folder, taken))} exists, so nothing was written.`);
    const files = Object.entries({ ...sources, ...settings }).filter(([name]) => !isTaken(name));
    try {
      mkdirSync(folder, { recursive: true });
      for (const [name, text] of files) writeFileSync(join(folder, name), text, { flag: "wx" });
    } catch (error) {
      throw new FleetError("INVALID_ARGUMENT", `Cannot write the project: ${messageOf(error)}`);
    }
    const where = folder === "." ? "" : ` in ${folder}`;
    console.log(printable(`Wrote ${files.map(([name]) => name).join(", ")}. Next${where}:\n`));
    console.log(
      `  npm install${type ? " taskfleet" : ""}\n  npx taskfleet dev tasks.js\n  node main.js    # in another terminal`,
    );
  });

function typeOfProject(manifest: string): "module" | "commonjs" | undefined {
  if (!existsSync(manifest)) return undefined;
  try {
    const { type } = JSON.parse(readFileSync(manifest, "utf8").trim()) as { type?: string };
    return type === "module" ? type : "commonjs";
  } catch (error) {
    throw new FleetError("INVALID_ARGUMENT", `Cannot read ${quote(manifest)}: ${messageOf(error)}`);
  }
}
