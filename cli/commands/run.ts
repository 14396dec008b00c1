import { Command } from "commander";
import { randomTaskId } from "../../core/ids.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, filled, flag, typedOnly } from "../flags.js";
import { objectsOf } from "../ids.js";
import { jsonArgument } from "../json-argument.js";
import { printValues, readValues } from "../results.js";
import { printable } from "../terminal.js";

export const run = addFlags(new Command("run"), clientFlags(), [
  typedOnly(flag("--key <key>", "makes the call idempotent", filled)),
])
  .description("call a deployed function, and print its result as JSON")
  .argument("<name>", "the function")
  .argument("[args...]", "its arguments, each as JSON, or as @ID for an object or a task's result")
  .addHelpText("after", `\nExamples:\n  taskfleet run add 1 2\n  taskfleet run greet '"world"'`)
  .action(async (name: string, args: string[], flags: ClientFlags & { key?: string }) => {
    const transport = openTransport(flags);
    const toValue = async (text: string, at: number) =>
      text.startsWith("@") ? { objectId: (await objectsOf(transport, text.slice(1)))[0] } : jsonArgument(text, at);
    // The parent's ID makes a resend safe, should the gateway be lost.
    const request = {
      parentId: randomTaskId(),
      tasks: [{ function: name, args: await Promise.all(args.map(toValue)), key: flags.key }],
    };
    const { receipts = [], warnings = [] } = await transport.call("TaskService", "Submit", request);
    for (const warning of warnings) console.error(`taskfleet: ${printable(warning)}`);
    printValues(await readValues(transport, receipts[0]?.returnIds ?? []));
  });
