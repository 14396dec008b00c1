import { createHash } from "node:crypto";
import { chmod, lstat, mkdir, realpath, symlink } from "node:fs/promises";
import { join } from "node:path";
import { FleetError } from "../../../core/errors.js";

/** A socket's path must fit 104 bytes on macOS; this leaves room for the names inside the folder. */
const FIT_FOR_SOCKETS = /^[\w./-]{1,80}$/;

/**
 * Makes Redis's private folder in `dataDir`, and returns a path to it that is short enough for sockets, needs no
 * escaping in a URL, and is the same every time.
 */
export async function prepareFolder(dataDir: string): Promise<string> {
  await mkdir(join(dataDir, "redis"), { recursive: true, mode: 0o700 });
  const folder = await realpath(join(dataDir, "redis"));
  await chmod(folder, 0o700);
  if (FIT_FOR_SOCKETS.test(folder)) return folder;

  // Not os.tmpdir(), which may be deep itself and differs from shell to shell.
  const links = `/tmp/taskfleet-${process.getuid?.()}`;
  await mkdir(links, { recursive: true, mode: 0o700 });
  const found = await lstat(links);
  if (!found.isDirectory() || found.uid !== process.getuid?.() || (found.mode & 0o077) !== 0) {
    throw new FleetError(
      "BAD_CONFIGURATION",
      `${links} is not a private folder of this user. Remove it, or choose a data folder with a short, plain path.`,
    );
  }
  const link = join(links, createHash("sha256").update(folder).digest("hex").slice(0, 32));
  await symlink(folder, link).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EEXIST") throw error;
  });
  return link;
}
