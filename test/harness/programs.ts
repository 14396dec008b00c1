import { findCondaProgram } from "../../bench/conda-program.js";

/**
 * The path of `bin`, from the conda-forge package `pkg`: on PATH, or where `.ci/tools` installs it. If it is missing,
 * this says so and returns undefined, for `describe.skipIf`. In CI it throws instead, so that no test is skipped there.
 */
export function condaProgram(pkg: string, bin: string, options?: { onlyOwn: boolean }): string | undefined {
  const found = findCondaProgram(pkg, bin, options);
  if (found !== undefined) return found;
  const message = `${bin} is not installed. To get it, run: .ci/tools ${pkg}`;
  if (process.env.CI === "true") throw new Error(message);
  console.warn(`${message} (the tests that need it are skipped)`);
  return undefined;
}
