import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { typeScriptModules } from "../harness/pages.js";
import { Program, ROOT } from "../harness/processes.js";
import { type Files, scratchFolders } from "../harness/projects.js";

const scratch = scratchFolders();
const given = (name: string) => readFileSync(`${ROOT}test/types/pages/${name}`, "utf8");

test("the TypeScript in the README and the docs compiles against the built package", async () => {
  const pages = [...readdirSync(ROOT), ...readdirSync(`${ROOT}docs`).map((name) => `docs/${name}`)];
  const files: Files = {
    "given.d.ts": given("given.d.ts"),
    // The package's own manifest and files, so that "taskfleet" resolves through its exports.
    "package.json": readFileSync(`${ROOT}package.json`, "utf8"),
    "tsconfig.json": {
      extends: `${ROOT}test/types/tsconfig.json`,
      compilerOptions: { skipLibCheck: true },
      include: ["*.d.ts", "pages"],
      exclude: [],
    },
  };
  for (const page of pages.filter((name) => name.endsWith(".md"))) {
    const modules = Object.entries({ "tasks.ts": given("tasks.ts"), ...typeScriptModules(page) });
    for (const [name, code] of modules) files[`pages/${page}/${name}`] = code;
  }
  const cwd = scratch(files);
  for (const name of ["dist", "node_modules"]) symlinkSync(join(ROOT, name), join(cwd, name));

  const tsc = new Program([`${ROOT}node_modules/.bin/tsc`, "--listFiles"], { cwd });
  const code = await tsc.exited;
  expect(tsc.stdout.replace(/^\/.*\n/gm, "").replace(/^pages\/(.*\.md)\/[^(]*/gm, "$1")).toBe("");
  expect(code).toBe(0);
  expect(tsc.stdout).toContain("/pages/docs/tasks.md/main.ts");
});
