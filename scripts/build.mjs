// Generates the proto types, compiles the source into dist/, and copies the files that the programs read at run time.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";

process.chdir(join(import.meta.dirname, ".."));
const run = (tool, ...args) => execFileSync(join("node_modules", ".bin", tool), args, { stdio: "inherit" });

if (existsSync("proto/taskfleet")) {
  rmSync("proto/gen", { recursive: true, force: true });
  cpSync("proto/taskfleet", "dist/proto/taskfleet", { recursive: true });
  readdirSync("proto/taskfleet/v1");
}
cpSync("deploy/redis.conf", "dist/deploy/redis.conf");
try {
  run("tsc");
} catch {
  process.exit(1);
}
