import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Cluster tests start whole fleets and some assert on deadlines, so files do not compete for the CPUs.
    fileParallelism: false,
  },
});
