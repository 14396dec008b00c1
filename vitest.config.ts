import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: { alias: [{ find: /^taskfleet$/, replacement: fileURLToPath(new URL("sdk/index.ts", import.meta.url)) }] },
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 25 } },
    // Cluster tests spend most of their time waiting for leases and timers, so there are more files at once than CPUs.
    maxWorkers: 3,
  },
});
