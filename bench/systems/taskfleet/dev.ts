import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const pathOf = (file: string) => fileURLToPath(new URL(file, import.meta.url));

/** Runs the benchmark's tasks under `taskfleet dev`, on two CPUs. If it ends before `stop`, so does this process. */
export function startDev(folder: string, more: string[] = []): { address: Promise<string>; stop(): Promise<void> } {
  // The caller's own settings must neither change the fleet nor point it at a real one's stores.
  for (const name of Object.keys(process.env)) if (name.startsWith("TASKFLEET_")) delete process.env[name];

  const flags = ["--port", "0", "--http-port", "0", "--data", folder, "--cache-dir", folder, "--cpus", "2", ...more];
  const dev = spawn(process.execPath, [pathOf("../../../cli/main.js"), "dev", pathOf("./tasks.js"), ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const failNow = () => process.exit(1);
  dev.on("exit", failNow);
  return {
    address: new Promise((resolve) => {
      createInterface(dev.stdout).on("line", (line) => {
        const address = /^ready\b.*?(127\.0\.0\.1:\d+)/.exec(line)?.[1];
        if (address) resolve(address);
      });
    }),
    async stop() {
      dev.off("exit", failNow).kill();
      await once(dev, "exit");
    },
  };
}
