// `npm start`: sets up, starts a fleet, runs the map-reduce example on it, and leaves it up. Flags go to `taskfleet dev`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

await import("./setup.mjs");
const { guard } = await import("../dist/services/host/guard.js");

// In a group of its own, so that it gets one signal however many Ctrl-C sends here: a second would cut its shutdown short.
const command = ["dist/cli/main.js", "dev", "examples/map-reduce/tasks.ts", ...process.argv.slice(2)];
const fleet = spawn(process.execPath, command, { detached: true, stdio: ["ignore", "pipe", "inherit"] });
const stopFleet = guard(fleet.pid, "SIGTERM");
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stopFleet);

let example;
fleet.on("exit", (code) => {
  stopFleet();
  example?.kill();
  process.exit(process.exitCode || (code ?? 1));
});

createInterface(fleet.stdout).on("line", (line) => {
  console.log(line);
  const address = /^ready: gateway on ([^\s,]+)/.exec(line)?.[1];
  if (address && !example) void runExample(address);
});

async function runExample(address) {
  const env = { ...process.env, TASKFLEET_ADDRESS: address };
  example = spawn(process.execPath, ["dist/examples/map-reduce/main.js"], { env, stdio: "inherit" });
  const [code] = await once(example, "exit");
  if (code !== 0) {
    process.exitCode = code ?? 1;
    return stopFleet();
  }
  const at = address === "127.0.0.1:7070" ? "" : `TASKFLEET_ADDRESS=${address} `;
  console.log(`
The fleet is still up, and Ctrl-C stops it. Its tasks are in examples/map-reduce/tasks.ts. In another terminal, try:

  ${at}node dist/cli/main.js run countWords '"to be or not to be"'
  grpcurl -plaintext -d '{"function":"add","args":[{"json":"1"},{"json":"2"}]}' ${address} taskfleet.v1.TaskService/Call
`);
}
