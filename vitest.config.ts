import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: { alias: [{ find: /^taskfleet$/, replacement: fileURLToPath(new URL("sdk/index.ts", import.meta.url)) }] },
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 25 } },
    // Cluster tests start whole fleets and some assert on deadlines, so files do not compete for the CPUs.
    fileParallelism: false,
  },
});
