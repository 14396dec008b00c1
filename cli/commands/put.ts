import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { FleetError, messageOf, quote } from "../../core/errors.js";
import { randomTaskId } from "../../core/ids.js";
import { LIMITS } from "../../core/limits.js";
import { type Encoded, sizeOf } from "../../core/values/codec.js";
import { toLiteral } from "../../core/values/wire.js";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { flag, toggle } from "../flags.js";

type PutFlags = JsonFlags & { from?: string; raw?: boolean };

const own = [
  flag("--from <file>", "read the value from this file, or with - from standard input"),
  toggle("--raw", "store the bytes as they are, which a function gets as a Buffer"),
];

export const put = clientCommand(
  "put",
  "store a value, and print its ID; `taskfleet run` takes @ID as an argument",
  [`'{"size":640}'`, "--raw --from photo.jpg"],
  own,
)
  .argument("[json]", "the value")
  .action(async (text: string | undefined, flags: PutFlags, command: Command) => {
    if ((text === undefined) === (flags.from === undefined)) command.error("error: give either a value or --from");
    const bytes = text === undefined ? await read(flags.from as string) : Buffer.from(text);
    const encoded: Encoded = flags.raw ? { encoding: "raw", data: bytes } : asJson(bytes);
    const transport = openTransport(flags);
    const value =
      sizeOf(encoded) > LIMITS.inlineBytes ? { upload: await transport.upload(encoded) } : toLiteral(encoded);
    const reply = await transport.call("ObjectService", "Put", { value, parentId: randomTaskId() });
    if (flags.json) printJson(reply);
    else console.log(reply.objectId);
  });

function read(file: string): Promise<Buffer> {
  return (file === "-" ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw new FleetError("INVALID_ARGUMENT", `Cannot read ${quote(file)}: ${messageOf(error)}`);
  });
}

function asJson(bytes: Buffer): Encoded {
  try {
    const data = new TextDecoder("utf-8", { fatal: true }).decode(bytes).trim();
    JSON.parse(data);
    return { encoding: "json", data };
  } catch (error) {
    throw new FleetError("INVALID_ARGUMENT", `The value is not JSON (${messageOf(error)}). --raw stores any bytes.`);
  }
}
