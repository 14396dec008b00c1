// Generates the proto types, compiles the source into dist/, and copies the files that the programs read at run time.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build, buildSync } from "esbuild";

process.chdir(join(import.meta.dirname, ".."));

function run(tool, ...args) {
  const { status } = spawnSync(join("node_modules", ".bin", tool), args, { stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

function generateProtoTypes() {
  rmSync("proto/gen", { recursive: true, force: true });
  run(
    "proto-loader-gen-types",
    ...["--longs=Number", "--enums=String", "--grpcLib=@grpc/grpc-js", "--importFileExtension=.js"],
    ...["--inputTemplate=%s__Input", "--outputTemplate=%s", "--includeDirs=proto", "--outDir=proto/gen"],
    ...readdirSync("proto/taskfleet/v1").map((file) => `taskfleet/v1/${file}`),
  );
  const names = readdirSync("proto/gen/taskfleet/v1").map((file) => basename(file, ".ts"));
  const from = (name) => `"./taskfleet/v1/${name}.js"`;
  const services = names.filter((name) => name.endsWith("Service"));
  const lines = [
    ...names.map((name) => `export type * from ${from(name)};`),
    "export interface Services {",
    ...services.map((name) => `  ${name}: import(${from(name)}).${name}Definition;`),
    "}",
  ];
  writeFileSync("proto/gen/index.ts", `${lines.join("\n")}\n`);
}

/**
 * Finding and linking some 100 modules would be half of an executor's start, so its entry is replaced by a bundle of
 * them. What it loads only on demand stays apart.
 */
function packExecutor() {
  const packed = ["bytes", "fastest-levenshtein", "ms", "msgpackr"];
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  const outdir = "dist/workers/executor";
  rmSync(join(outdir, "parts"), { recursive: true, force: true });
  buildSync({
    entryPoints: ["workers/executor/main.ts"],
    outdir,
    chunkNames: "parts/[name]-[hash]",
    bundle: true,
    splitting: true,
    external: ["msgpackr-extract", ...Object.keys(dependencies).filter((name) => !packed.includes(name))],
    // msgpackr finds its optional addon with `require`.
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
    format: "esm",
    platform: "node",
    target: "node20.19",
    sourcemap: true,
  });
  for (const name of packed) {
    const license = readdirSync(join("node_modules", name)).find((file) => /^license/i.test(file));
    cpSync(join("node_modules", name, license), join(outdir, "parts", `${name}.LICENSE`));
  }
}

/**
 * Each client command is replaced by a bundle of the project's modules that it needs, to start sooner. The errors stay
 * apart, since cli/main.js must recognise them, and so does the module that finds the proto files beside itself.
 */
async function packClientCommands() {
  const names = "cancel doctor get listings logs ls nodes put retry run show status top tree why".split(" ");
  const apart = ({ path }) => ({
    path: `../../${path.endsWith("errors.js") ? "core/errors" : "proto/load"}.js`,
    external: true,
  });
  await build({
    entryPoints: names.map((name) => `cli/commands/${name}.ts`),
    outdir: "dist/cli/commands",
    bundle: true,
    packages: "external",
    plugins: [
      {
        name: "apart",
        setup: (hooks) => hooks.onResolve({ filter: /(\.|\/core)\/errors\.js$|\/proto\/load\.js$/ }, apart),
      },
    ],
    format: "esm",
    platform: "node",
    target: "node20.19",
    sourcemap: true,
  });
}

generateProtoTypes();
mkdirSync("proto/gen/descriptors");
for (const [name, folder] of Object.entries({ taskfleet: "proto", health: "node_modules/grpc-health-check/proto" })) {
  run("buf", "build", folder, "--as-file-descriptor-set", "--output", `proto/gen/descriptors/${name}.binpb`);
}
for (const path of ["proto/taskfleet", "proto/gen/descriptors", "services/store/lua", "deploy/redis.conf"]) {
  rmSync(join("dist", path), { recursive: true, force: true });
  cpSync(path, join("dist", path), { recursive: true });
}
await import("./check-lua.mjs");
await import("./build-dashboard.mjs");
run("tsc");
packExecutor();
await packClientCommands();
