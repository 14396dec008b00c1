import { Command } from "commander";
import { errorOf } from "../../core/failure.js";
import { randomTaskId } from "../../core/ids.js";
import { toJsonText } from "../../core/values/codec.js";
import { fromLiteral } from "../../core/values/wire.js";
import type { Result } from "../../proto/gen/index.js";
import type { Transport } from "../../sdk/transport/transport.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, flag } from "../flags.js";
import { jsonArgument } from "../json-argument.js";
import { printable } from "../terminal.js";

export const run = addFlags(new Command("run"), clientFlags(), [flag("--key <key>", "makes the call idempotent")])
  .description("call a deployed function, and print its result as JSON")
  .argument("<name>", "the function")
  .argument("[args...]", "its arguments, each as JSON")
  .addHelpText("after", `\nExamples:\n  taskfleet run add 1 2\n  taskfleet run greet '"world"'`)
  .action(async (name: string, args: string[], flags: ClientFlags & { key?: string }) => {
    const transport = openTransport(flags);
    // The parent's ID makes a resend safe, should the gateway be lost.
    const request = {
      parentId: randomTaskId(),
      tasks: [{ function: name, args: args.map(jsonArgument), key: flags.key }],
    };
    const { receipts = [], warnings = [] } = await transport.call("TaskService", "Submit", request);
    for (const warning of warnings) console.error(`taskfleet: ${printable(warning)}`);
    const objectIds = receipts[0]?.returnIds ?? [];
    const { results = [] } = await transport.call("ObjectService", "Get", { objectIds });
    const texts = await Promise.all(results.map((result) => jsonOf(result, transport)));
    console.log(texts.length === 1 ? texts[0] : `[${texts.join(",")}]`);
  });

async function jsonOf(result: Result, transport: Transport): Promise<string> {
  if (result.failure) throw errorOf(result.failure);
  return toJsonText(fromLiteral(result) ?? (await transport.download(result.objectId ?? "")));
}
