import { FleetError } from "../../core/errors.js";
import { parseDuration } from "../../core/units.js";
import { bytesOf } from "../../core/values/stored.js";
import { clientCommand, type JsonFlags } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { flag, toggle } from "../flags.js";
import { objectsOf, shortId } from "../ids.js";
import { printValues, readValues } from "../results.js";

const own = [
  flag("--timeout <duration>", "wait no longer, and exit with 4", (text) => parseDuration(text, "It")),
  toggle("--raw", "write the bytes as they are stored: for a Buffer, its contents"),
];

export const get = clientCommand(
  "get",
  "wait for a task's result or an object, and print it as JSON",
  ["5f3a09c2 --timeout 30s", "5f3a09c2 --raw > thumbnail.jpg"],
  own,
)
  .argument("<id>", "a task's ID or a Ref's, or its first digits; or the whole ID that `put` printed")
  .action(async (prefix: string, flags: JsonFlags & { timeout?: number; raw?: boolean }) => {
    const transport = openTransport(flags);
    const objectIds = await objectsOf(transport, prefix);
    if (flags.timeout !== undefined) {
      const request = { objectIds, count: objectIds.length, timeoutMs: flags.timeout };
      if ((await transport.call("ObjectService", "Wait", request)).pending?.length) {
        throw new FleetError("WAIT_TIMED_OUT", `It is not ready. \`taskfleet why ${shortId(prefix)}\` says why.`);
      }
    }
    const values = await readValues(transport, objectIds);
    if (!flags.raw) return printValues(values);
    for (const value of values) process.stdout.write(bytesOf(value));
  });
