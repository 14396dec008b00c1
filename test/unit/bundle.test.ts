import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { bundle } from "../../cli/deployment/bundle.js";
import { installed, scratchFolders, writeFiles } from "../harness/projects.js";

const folderWith = scratchFolders();
const project = (files) => folderWith({ "package.json": {}, ...files });

/** Loads the bundle in a new process, away from its project, and returns what it passed to the SDK's `task`. */
function load({ code }, folder = folderWith({})) {
  writeFileSync(join(folder, "module.mjs"), code);
  const script = `const seen = [];
    globalThis[Symbol.for("taskfleet.sdk")] = { task: (value) => seen.push(value), addedLater: 7 };
    await import("./module.mjs");
    console.log(JSON.stringify(seen));`;
  const flags = ["--enable-source-maps", "--input-type=module", "--eval", script];
  return JSON.parse(execFileSync(process.execPath, flags, { cwd: folder, encoding: "utf8" }));
}

const sourceMapOf = ({ code }) => JSON.parse(Buffer.from(code.toString().split("base64,").at(-1), "base64").toString());
const SDK = 'import { task } from "taskfleet";';

describe.each([true, false])("with local: %s", (local) => {
  const bundled = (folder, entry = "main.ts") => bundle(join(folder, entry), { local });

  test("TypeScript with top-level await runs against the executor's SDK, and its files are listed", async () => {
    const folder = project({
      "main.ts": `import * as sdk from "taskfleet"; import { task, two } from "./lib/two.js"; import data from "@/data.json";
        const three: number = await Promise.resolve(two + data.one); task(three); task(sdk.addedLater);`,
      "lib/two.ts": 'export * from "taskfleet"; export const two = 2;',
      "lib/data.json": { one: 1 },
      "tsconfig.json": { compilerOptions: { paths: { "@/*": ["./lib/*"] } } },
    });
    const result = await bundled(folder);
    expect(load(result)).toEqual([3, 7]);
    expect(result.inputs).toEqual(["lib/data.json", "lib/two.ts", "main.ts"].map((name) => join(folder, name)));
    expect(result.packages).toEqual({});
  });

  test("CommonJS with no package.json, a BOM, a hashbang and CRLF runs", async () => {
    const source = '\ufeff#!/usr/bin/env node\r\nrequire("taskfleet").task(require("path").isAbsolute(__dirname));\r\n';
    expect(load(await bundled(folderWith({ "main.cjs": source }), "main.cjs"))).toEqual([true]);
  });

  test("a require made by createRequire finds the SDK and the project's files", async () => {
    const folder = project({
      "main.ts": `import { createRequire } from "node:module";\nconst require = createRequire(import.meta.url);
        require("taskfleet").task(require("./data.json"));`,
      "data.json": [1],
    });
    expect(load(await bundled(folder))).toEqual([[1]]);
  });

  test("tasks that nothing uses still register, and classes keep their names", async () => {
    const folder = project({
      "package.json": { sideEffects: false },
      "main.ts": `${SDK} import "./a.js"; export { b } from "./b.js"; class Same {} task(Same.name);`,
      "a.ts": `${SDK} class Same {} const unused = /* @__PURE__ */ task(Same.name);`,
      "b.ts": `${SDK} export const b = 1; task("b");`,
    });
    expect(load(await bundled(folder))).toEqual(["Same", "b", "Same"]);
  });

  test("dependencies load by the right condition, and CommonJS exports by name", async () => {
    const exports = { module: "./wrong.js", import: "./esm.mjs", require: "./cjs.js" };
    const folder = project({
      "main.ts": `${SDK} import dual from "dual"; import { ab } from "@scope/computed"; import only from "esm-only";
        task([dual, require("dual"), (await import("dual")).default, ab, only]);`,
      ...installed(
        "dual",
        { "esm.mjs": 'export default "esm";', "cjs.js": 'module.exports = "cjs";', "wrong.js": "" },
        { exports },
      ),
      ...installed("@scope/computed", {
        "index.js": 'exports["a".concat("b")] = 1; exports.later = () => require("absent");',
      }),
      ...installed("esm-only", { "index.js": "export default await 2;" }, { type: "module" }),
    });
    const result = await bundled(folder);
    expect(result.code.includes("concat")).toBe(!local);
    if (!local) rmSync(join(folder, "node_modules"), { recursive: true });
    expect(load(result)).toEqual([["esm", "cjs", "esm", 1, 2]]);
    expect(result.inputs).toEqual([join(folder, "main.ts")]);
  });

  test("a linked workspace package is the user's source", async () => {
    const folder = project({ "main.ts": 'import "shared";', "shared/index.ts": `${SDK} task(1 as number);` });
    mkdirSync(join(folder, "node_modules"));
    symlinkSync(join(folder, "shared"), join(folder, "node_modules/shared"), "junction");
    const result = await bundled(folder);
    expect(load(result)).toEqual([1]);
    expect(result.inputs).toContain(join(folder, "shared/index.ts"));
  });

  test("stacks name the source line, and the map holds only the user's text", async () => {
    const source = `${SDK} import "dep";\ninterface Gone {}\ntask(new Error(__filename).stack);\n`;
    const folder = project({ "src/main.ts": source, ...installed("dep", { "index.js": "globalThis.dep = 1;" }) });
    const result = await bundled(folder, "src/main.ts");
    expect(load(result)[0]).toContain(join(local ? folder : "", "src/main.ts:3:6"));
    const map = sourceMapOf(result);
    expect(map.sourcesContent.filter(Boolean)).toEqual([source]);
    expect(map.sources[map.sourcesContent.indexOf(source)]).toBe("src/main.ts");
  });

  test("files know where they are: at their source if local, else at the same path from the bundle", async () => {
    const folder = project({
      "main.ts": `import "./a/esm.js"; import "./b/cjs.cjs"; import "./b/own.js";`,
      "a/esm.ts": `${SDK} const { url } = import.meta; task([url, import.meta.dirname]);`,
      "b/cjs.cjs": 'require("taskfleet").task([__filename, __dirname]);',
      "b/own.js": `${SDK} const __dirname = "mine"; task(__dirname);`,
    });
    const home = folderWith({});
    const [esm, cjs] = ["a/esm.ts", "b/cjs.cjs"].map((name) => join(local ? folder : home, name));
    const expected = [[pathToFileURL(esm).href, dirname(esm)], [cjs, dirname(cjs)], "mine"];
    expect(load(await bundled(folder), home)).toEqual(expected);
  });

  test.each([
    ["a syntax error", "\nconst é = ;", 'main.ts:2:11: Unexpected ";"\n  const é = ;\n            ^'],
    [
      "an error on a first line that asks its place",
      "f(__dirname, ;",
      'main.ts:1:14: Unexpected ";"\n  f(__dirname, ;\n',
    ],
    ["a missing package", 'import "absent";', 'main.ts:1:8: Could not resolve "absent"\n  import "absent";'],
    ["a missing file", 'require("./absent.js");', 'main.ts:1:9: Could not resolve "./absent.js"'],
    ["control characters", "= // \x1b[2J", "= // \\x1b[2J"],
  ])("%s is reported with its place", async (_name, source, text) => {
    const failure = { reason: "BROKEN_MODULE", message: expect.stringContaining(text) };
    await expect(bundled(project({ "main.ts": source }))).rejects.toMatchObject(failure);
  });
});

test.each([
  ["absent.ts", "no such file"],
  [".", "not a JavaScript or TypeScript file"],
  ["style.css", "not a JavaScript or TypeScript file"],
])("the entry %s is refused", async (entry, text) => {
  const failure = { reason: "BROKEN_MODULE", message: expect.stringContaining(text) };
  await expect(bundle(join(project({ "style.css": "a {}" }), entry), { local: false })).rejects.toMatchObject(failure);
});

test("the same source gives the same bytes in any folder", async () => {
  const files = { "main.ts": `${SDK} import "dep"; task(__dirname);`, ...installed("dep", { "index.js": "f();" }) };
  const [a, b] = await Promise.all([1, 2].map(() => bundle(join(project(files), "main.ts"), { local: false })));
  expect(a.code.toString()).toBe(b.code.toString());
});

test("a local bundle resolves paths from each source file", async () => {
  const folder = project({
    "main.ts": 'import "./lib/paths.js";',
    "lib/paths.ts": `${SDK} task(require.resolve("./data.json")); task(import.meta.resolve("./data.json")); task(import.meta.resolve("dep"));`,
    "lib/data.json": {},
    ...installed("dep", { "index.js": "" }),
  });
  const [data, dep] = ["lib/data.json", "node_modules/dep/index.js"].map((name) => join(folder, name));
  const expected = [data, pathToFileURL(data).href, pathToFileURL(dep).href];
  expect(load(await bundle(join(folder, "main.ts"), { local: true }))).toEqual(expected);
});

describe("native packages", () => {
  const index = { "index.js": 'exports.home = require("path").basename(__dirname);' };
  const addon = { ...index, "build/Release/addon.node": "binary" };
  const main = `${SDK} import { home } from "fast"; task(home);`;
  const deployed = (files) => bundle(join(project(files), "main.ts"), { local: false });

  test.each([
    ["a .node file", addon, {}],
    ["a binding.gyp", { ...index, "binding.gyp": "{}" }, {}],
    ["an addon loader", index, { dependencies: { "node-gyp-build": "4" } }],
    ["a package for each platform", index, { optionalDependencies: { "@fast/fast-linux-x64": "1" } }],
  ])("one with %s is reported, and loaded from beside the bundle", async (_name, files, manifest) => {
    const fast = installed("fast", files, manifest);
    const result = await deployed({ "main.ts": main, ...fast });
    expect(result.packages).toEqual({ fast: "1.2.3" });
    expect(load(result, folderWith(fast))).toEqual(["fast"]);
  });

  test("a local bundle loads one from the project", async () => {
    const result = await bundle(join(project({ "main.ts": main, ...installed("fast", addon) }), "main.ts"), {
      local: true,
    });
    expect([load(result), result.packages]).toEqual([["fast"], {}]);
  });

  test("one that is an ES module, under an alias, is imported", async () => {
    const files = { ...addon, "index.js": "export const home = await 5;" };
    const fast = installed("fast", files, { name: "real", type: "module", main: "index.js" });
    const result = await deployed({ "main.ts": main, ...fast });
    expect([load(result, folderWith(fast)), result.packages]).toEqual([[5], { fast: "npm:real@1.2.3" }]);
  });

  test("one that a dependency needs is reported, but not its optional extra for one platform", async () => {
    const wrapper = { "index.js": 'require("fast"); try { require("mac-only"); } catch {}' };
    const result = await deployed({
      "main.ts": 'import "wrapper";',
      ...installed("wrapper", wrapper, { optionalDependencies: { "mac-only": "1" } }),
      ...installed("fast", addon),
      ...installed("mac-only", addon, { os: ["darwin"] }),
    });
    expect(result.packages).toEqual({ fast: "1.2.3" });
  });

  test("two versions of one are refused", async () => {
    const folder = project({
      "main.ts": 'import "wrapper"; import "fast";',
      ...installed("wrapper", { "index.js": 'require("fast");' }),
      ...installed("fast", addon),
    });
    cpSync(folderWith(installed("fast", addon, { version: "2.0.0" })), join(folder, "node_modules/wrapper"), {
      recursive: true,
    });
    await expect(bundle(join(folder, "main.ts"), { local: false })).rejects.toThrow("both 1.2.3 and 2.0.0");
  });

  test("the project's own addon cannot be deployed", async () => {
    const files = { "main.ts": 'require("./own.node");', "own.node": "binary" };
    await expect(deployed(files)).rejects.toThrow('main.ts:1:9: The native addon "./own.node"');
  });
});

describe("packages that read their own files", () => {
  const main = `${SDK} import text from "words"; task(text);`;
  const deployed = (files, options = {}) => bundle(join(project(files), "main.ts"), { local: false, ...options });
  const reading = (place) => ({
    "index.js": `module.exports = require("fs").readFileSync(${place}, "utf8");`,
    "words.json": "1",
  });
  const cjs = reading('__dirname + "/words.json"');
  const esm = `import { readFileSync } from "node:fs";
    export default readFileSync(new URL("words.json", import.meta.url), "utf8");`;

  test.each([
    ["__dirname", cjs, {}],
    ["require.resolve", reading('require.resolve("./words.json")'), {}],
    ["import.meta.url", { ...cjs, "index.js": esm }, { type: "module" }],
  ])("one that uses %s is shipped as a package", async (_name, files, manifest) => {
    const words = installed("words", files, manifest);
    const result = await deployed({ "main.ts": main, ...words });
    expect([result.packages, load(result, folderWith(words))]).toEqual([{ words: "1.2.3" }, ["1"]]);
  });

  test.each([
    ["a comment and a string", '// __dirname\nexport default "__filename".length;'],
    ["createRequire", 'import m from "node:module"; m.createRequire(import.meta.url); export default 10;'],
    ["import.meta.env", "export default import.meta.env?.X ?? 10;"],
  ])("one that only has %s is bundled", async (_name, source) => {
    const result = await deployed({ "main.ts": main, ...installed("words", { "index.js": source }) });
    expect([result.packages, load(result)]).toEqual([{}, [10]]);
  });

  test("it can be kept inline", async () => {
    expect((await deployed({ "main.ts": main, ...installed("words", cjs) }, { inline: ["words"] })).packages).toEqual(
      {},
    );
  });

  test("its installed peers go with it, and a second version gets an alias", async () => {
    const folder = project({
      "main.ts": 'import "words"; import "wrapper";',
      ...installed("words", cjs, { peerDependencies: { driver: "1", absent: "1" } }),
      ...installed("driver", { "index.js": "" }),
      ...installed("wrapper", { "index.js": 'require("words");' }),
    });
    writeFiles(join(folder, "node_modules/wrapper"), installed("words", cjs, { version: "2.0.0" }));
    const { packages, code } = await bundle(join(folder, "main.ts"), { local: false });
    expect(packages).toEqual({ driver: "1.2.3", words: "1.2.3", "words--2-0-0": "npm:words@2.0.0" });
    expect(code.toString()).toContain('require("words--2-0-0")');
  });
});

test("a local bundle changes with any file of a dependency's dependency, and not otherwise", async () => {
  const folder = project({
    "main.ts": 'import "outer";',
    ...installed("outer", { "index.js": 'require("inner");' }, { dependencies: { inner: "1" } }),
    ...installed("inner", { "index.js": "", "lib/data.txt": "a" }),
    ...installed("unused", { "index.js": "" }),
  });
  const code = async () => (await bundle(join(folder, "main.ts"), { local: true })).code.toString();
  const before = await code();
  writeFiles(folder, { "node_modules/unused/index.js": "changed" });
  expect(await code()).toBe(before);
  writeFiles(folder, { "node_modules/inner/lib/data.txt": "bb" });
  expect(await code()).not.toBe(before);
});
