import type { Transport } from "../../sdk/transport/transport.js";
import type { Build } from "./build.js";

const SHOWN_NAMES = 8;

/** Makes a build the current deployment. Returns a line that says so. */
export async function publish(transport: Transport, { code, functions, packages }: Build): Promise<string> {
  const bundle = await transport.upload({ encoding: "raw", data: code });
  const { version } = await transport.call("DeploymentService", "Deploy", {
    deployment: { bundle, functions, packages },
  });
  const names = functions.slice(0, SHOWN_NAMES).map((info) => info.name);
  const more = functions.length > SHOWN_NAMES ? ` and ${functions.length - SHOWN_NAMES} more` : "";
  return `deployed ${version}: ${names.join(", ")}${more}`;
}
