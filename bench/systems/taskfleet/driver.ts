// taskfleet as `dev` runs it: default settings, durability on, two CPUs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { serve } from "../serve.js";

const pathOf = (file: string) => fileURLToPath(new URL(file, import.meta.url));

// The caller's own settings must neither change the fleet nor point it at a real one's stores.
for (const name of Object.keys(process.env)) if (name.startsWith("TASKFLEET_")) delete process.env[name];

const folder = String(process.argv[2]);
const flags = ["--port", "0", "--http-port", "0", "--data", folder, "--cache-dir", folder, "--cpus", "2"];
const dev = spawn(process.execPath, [pathOf("../../../cli/main.js"), "dev", pathOf("./tasks.js"), ...flags], {
  stdio: ["ignore", "pipe", "inherit"],
});
const failNow = () => process.exit(1);
dev.on("exit", failNow);
const ready = new Promise<string>((resolve) => {
  createInterface(dev.stdout).on("line", (line) => {
    const address = /^ready\b.*?(127\.0\.0\.1:\d+)/.exec(line)?.[1];
    if (address) resolve(address);
  });
});

// The SDK loads while the fleet starts, as it would in a second terminal.
const [{ connect }, { REPEATS }] = await Promise.all([import("taskfleet"), import("./repeats.js")]);
const connection = connect({ address: await ready });
await serve(REPEATS);

await connection.close();
dev.off("exit", failNow).kill();
await once(dev, "exit");
