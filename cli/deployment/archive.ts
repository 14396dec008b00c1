import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { FleetError, messageOf, quote } from "../../core/errors.js";
import { checkLimit, LIMITS } from "../../core/limits.js";
import { checkFilePath, isWithin } from "../../core/tasks/runtime-env.js";
import type { DeployedFile } from "../../proto/gen/index.js";

export interface Archive {
  files: DeployedFile[];
  /** Their contents, one after another. */
  data: Buffer;
}

/** What a folder holds for tools, not for tasks. */
const PASSED_OVER = new Set([".git", "node_modules"]);

/** Reads these files and folders of the project. A link is followed only as far as the project goes. */
export function readArchive(project: string, paths: readonly string[], watch?: (path: string) => void): Archive {
  const found = new Map<string, DeployedFile>();
  let bytes = 0;
  const visit = (path: string, above: readonly string[]) => {
    checkFilePath(path);
    watch?.(join(project, path));
    const real = attempt(path, () => realpathSync(join(project, path)));
    if (!isWithin(real, project.replace(/\/$/, ""))) throw refuse(path, "it is a link that leads out of the project");
    if (above.includes(real)) throw refuse(path, "it is a link to a folder that it is in");
    const stats = statSync(real);
    if (stats.isDirectory()) {
      const names = attempt(path, () => readdirSync(real)).filter((name) => !PASSED_OVER.has(name));
      for (const name of names) visit(`${path}/${name}`, [...above, real]);
    } else if (!stats.isFile()) throw refuse(path, "it is neither a file nor a folder");
    else if (!found.has(path)) {
      found.set(path, { path, executable: (stats.mode & 0o100) !== 0 });
      checkLimit(found.size, LIMITS.filesPerDeployment, "Files in one deployment");
      checkLimit((bytes += stats.size), LIMITS.deployedFileBytes, "Bytes of files in one deployment");
    }
  };
  for (const path of paths) visit(path, []);

  const sorted = [...found.keys()].sort();
  const empty = paths.find((path) => !sorted.some((file) => isWithin(file, path)));
  if (empty !== undefined) throw refuse(empty, "it has no files");
  const contents = sorted.map((path) => attempt(path, () => readFileSync(join(project, path))));
  return {
    files: sorted.map((path, at) => ({ ...found.get(path), sizeBytes: contents[at]?.length })),
    data: Buffer.concat(contents),
  };
}

function attempt<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw refuse(
      path,
      (error as NodeJS.ErrnoException).code === "ENOENT" ? "the project has no such file" : messageOf(error),
    );
  }
}

function refuse(path: string, why: string): FleetError {
  return new FleetError("INVALID_ARGUMENT", `Cannot ship ${quote(path)}: ${why}.`);
}
