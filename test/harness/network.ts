// Hosts on a bridge, each a network namespace with a folder that no other can see. This process must already be in
// namespaces of its own, as `npm run test:network` puts it: nothing here touches the machine's real network.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import type { Place } from "./redis-topologies.js";

/** This process's address on the bridge. */
export const HUB_IP = "10.77.0.1";

export interface Host extends Place {
  /** Drops every packet to and from it, with no word to either side. */
  partition(): void;
  heal(): void;
}

const run = (words: string[], input?: string) => execFileSync(words[0]!, words.slice(1), { input, encoding: "utf8" });
const ip = (line: string, wrapper: string[] = []) => run([...wrapper, "ip", ...line.split(" ")]);

const DROP_ALL = `table inet cut {
  chain in { type filter hook input priority 0; iifname != "lo" drop; }
  chain out { type filter hook output priority 0; oifname != "lo" drop; }
}`;

/** Returns the function that adds a host. Each has its own empty file system at `privateFolder`. */
export function makeNetwork(privateFolder: string): () => Promise<Host> {
  if (ip("-o address").trim() !== "" || ip("route").trim() !== "") {
    throw new Error("This is not a new network namespace. Run npm run test:network or test:compose.");
  }
  for (const line of [
    "link set lo up",
    "link add hub type bridge",
    `address add ${HUB_IP}/24 dev hub`,
    "link set hub up",
  ])
    ip(line);
  let count = 1;
  return async () => {
    const number = ++count;
    // It holds the namespaces until its input closes, however this process ends.
    const script = 'mount -t tmpfs tmpfs "$0" && echo && read _';
    const holder = spawn("unshare", ["--net", "--mount", "sh", "-c", script, privateFolder]);
    onTestFinished(() => void holder.stdin.end());
    await once(holder.stdout, "data");
    // Without --wd a program starts in /, and Redis keeps its data where it starts.
    const wrapper = ["nsenter", "--net", "--mount", "--wd=.", "--target", String(holder.pid)];
    const address = `10.77.0.${number}`;
    ip(`link add port${number} type veth peer name eth0 netns ${holder.pid}`);
    ip(`link set port${number} master hub up`);
    for (const line of ["link set lo up", `address add ${address}/24 dev eth0`, "link set eth0 up"]) ip(line, wrapper);
    return {
      ip: address,
      wrapper,
      partition: () => void run([...wrapper, "nft", "-f", "-"], DROP_ALL),
      heal: () => void run([...wrapper, "nft", "delete", "table", "inet", "cut"]),
    };
  };
}
