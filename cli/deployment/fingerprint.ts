import { createHash, type Hash } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { findPackage, readManifest } from "./installed-packages.js";

/** Text that changes when the file does, or comes or goes. */
export function stampOf(path: string): string {
  try {
    const { size, mtimeMs, ctimeMs, ino } = statSync(path);
    return [size, mtimeMs, ctimeMs, ino].join();
  } catch {
    return "absent";
  }
}

/** A hash that changes with any file of these installed packages, or of those that they depend on. */
export function fingerprint(folders: readonly string[]): string {
  const [hash, all] = [createHash("sha256"), new Set(folders.toSorted())];
  for (const folder of all) {
    addFolder(hash, folder);
    const { dependencies, optionalDependencies, peerDependencies } = readManifest(folder);
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })) {
      const found = name === "taskfleet" ? undefined : findPackage(name, folder);
      if (found) all.add(found);
    }
  }
  return hash.digest("hex");
}

function addFolder(hash: Hash, folder: string): void {
  for (const item of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, item.name);
    if (!item.isDirectory()) hash.update(`${path}:${stampOf(path)}\n`);
    else if (item.name !== "node_modules" && item.name !== ".git") addFolder(hash, path);
  }
}
