// Makes a fresh clone ready to run: installs the dependencies if they are missing or stale, and builds.
import { spawnSync } from "node:child_process";
import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), "utf8"));

/** Optional packages are for one platform each. */
function isInstalled() {
  const wanted = Object.entries(readJson("package-lock.json").packages);
  try {
    return wanted.every(([path, { version, optional }]) => {
      return path === "" || optional || readJson(path, "package.json").version === version;
    });
  } catch {
    return false;
  }
}

// `npm ci` empties node_modules, and a linked one belongs to another checkout.
const isLinked = lstatSync(join(root, "node_modules"), { throwIfNoEntry: false })?.isSymbolicLink();

if (!isLinked && !isInstalled()) {
  console.error("Installing the dependencies…");
  const flags = ["--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  const { status } = spawnSync("npm", ["ci", ...flags], { cwd: root, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}
await import("./build.mjs");
