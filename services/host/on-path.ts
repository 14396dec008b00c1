import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** Every program called `name` on PATH, in order. */
export function onPath(name: string): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).filter((path) => existsSync(path));
}
