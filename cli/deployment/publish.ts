import type { Transport } from "../../sdk/transport/transport.js";
import { printable } from "../terminal.js";
import type { Build } from "./build.js";

const SHOWN_NAMES = 8;

/** Makes a build the current deployment. Returns its version, and the lines that say so. */
export async function publish(transport: Transport, build: Build): Promise<{ version: string; report: string }> {
  const { code, functions, packages, runtimeEnv } = build;
  const { files, data } = build.archive;
  const [bundle, archive] = await Promise.all([
    transport.upload({ encoding: "raw", data: code }),
    data.length > 0 ? transport.upload({ encoding: "raw", data }) : undefined,
  ]);
  const { version = "" } = await transport.call("DeploymentService", "Deploy", {
    deployment: { bundle, functions, packages, runtimeEnv, files, archive },
  });
  const lines = [`deployed ${version}: ${some(functions.map((info) => info.name ?? ""))}`];
  const installed = Object.entries(packages).map(([name, wanted]) => `${name}@${wanted}`);
  if (installed.length > 0) lines.push(`workers will install ${some(installed)}`);
  return { version, report: printable(lines.join("\n")) };
}

function some(names: string[]): string {
  const more = names.length > SHOWN_NAMES ? ` and ${names.length - SHOWN_NAMES} more` : "";
  return names.slice(0, SHOWN_NAMES).join(", ") + more;
}
