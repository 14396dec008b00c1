import { Command } from "commander";
import { FleetError } from "../../core/errors.js";
import type { Transport } from "../../sdk/transport/transport.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags } from "../flags.js";

export const rollback = addFlags(new Command("rollback"), clientFlags())
  .description("make an earlier deployment the current one")
  .argument("[version]", "as `taskfleet deployments` lists it (default: the one that the current one replaced)")
  .action(async (given: string | undefined, flags: ClientFlags) => {
    const transport = openTransport(flags);
    const version = given?.trim().toLowerCase() ?? (await replacedVersion(transport));
    await transport.call("DeploymentService", "Rollback", { version });
    console.log(`rolled back to ${version}`);
  });

async function replacedVersion(transport: Transport): Promise<string> {
  const { deployments: [current] = [] } = await transport.call("DeploymentService", "ListDeployments", {});
  if (current?.replaced) return current.replaced;
  const why = current ? `version ${current.version} was the first` : "nothing is deployed in this namespace";
  throw new FleetError("NOT_FOUND", `There is nothing to roll back to: ${why}.`);
}
