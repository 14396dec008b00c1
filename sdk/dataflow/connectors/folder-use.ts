import { basename, dirname, resolve } from "node:path";
import { invalid } from "../../../core/errors.js";
import { isPart } from "./file-sinks.js";

/** The paths that one graph reads and writes. It refuses a graph that would destroy its own input or output. */
export class FolderUse {
  private readonly inputs: string[] = [];
  private readonly outputs: { folder: string; extension: string; overwrite: boolean }[] = [];

  reads(paths: string | readonly string[]): void {
    this.inputs.push(...[paths].flat().map((path) => resolve(path)));
    this.checkInputs();
  }

  writes(path: string, extension: string, overwrite = false): void {
    const folder = resolve(path);
    if (this.outputs.some((other) => other.folder === folder && other.extension === extension)) {
      throw invalid(
        `Two sinks write to ${JSON.stringify(folder)}, and would replace each other's files. Give each its own folder, or merge() them.`,
      );
    }
    this.outputs.push({ folder, extension, overwrite });
    this.checkInputs();
  }

  private checkInputs(): void {
    for (const { folder, overwrite } of this.outputs) {
      const holds = (input: string) => input === folder || (dirname(input) === folder && isPart(basename(input)));
      if (!overwrite || !this.inputs.some(holds)) continue;
      throw invalid(`Overwriting ${JSON.stringify(folder)} would remove this graph's input. Write to another folder.`);
    }
  }
}
