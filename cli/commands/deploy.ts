import { Command } from "commander";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { type BuildFlags, buildFlags, buildOptions } from "../deployment/flags.js";
import { addFlags } from "../flags.js";

export const deploy = addFlags(new Command("deploy"), clientFlags(), buildFlags())
  .description("bundle a module, check that it loads, and make its functions the current ones")
  .argument("<entry>", "the TypeScript or JavaScript module that defines your tasks")
  .action(async (entry: string, flags: ClientFlags & BuildFlags) => {
    const transport = openTransport(flags);
    const [{ build }, { publish }] = await Promise.all([
      import("../deployment/build.js"),
      import("../deployment/publish.js"),
    ]);
    const { report } = await publish(transport, await build(entry, buildOptions(flags, false)));
    console.log(report);
  });
