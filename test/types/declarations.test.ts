import { expect, test } from "vitest";
import { Program } from "../harness/processes.js";

test("the files of this folder compile against the built package, but for the lines that must not", async () => {
  const tsc = new Program(["node_modules/.bin/tsc", "--project", "test/types", "--listFiles"]);
  const code = await tsc.exited;
  expect(
    tsc.stdout
      .split("\n")
      .filter((line) => !line.startsWith("/"))
      .join("\n"),
  ).toBe("");
  expect(code).toBe(0);
  expect(tsc.stdout).toContain("/test/types/calls.ts");
  expect(tsc.stdout).toContain("/dist/sdk/index.d.ts");
});
