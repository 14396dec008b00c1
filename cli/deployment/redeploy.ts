import { messageOf } from "../../core/errors.js";
import type { Transport } from "../../sdk/transport/transport.js";
import { printable } from "../terminal.js";
import { type BuildOptions, build } from "./build.js";
import { publish } from "./publish.js";
import { Watch } from "./watch.js";

export interface Redeployer {
  /** Deploys the first build, and from then on a new one after each save. */
  start(transport: Transport): Promise<void>;
}

/** Makes the first build, which must succeed. A later one that fails is shown, and the last good one keeps serving. */
export async function prepareRedeployer(entry: string, options: BuildOptions): Promise<Redeployer> {
  let watch = new Watch();
  const first = await build(entry, { ...options, watch: watch.add });

  async function follow(transport: Transport, serving: string): Promise<never> {
    for (;;) {
      await watch.changed();
      watch = new Watch();
      try {
        const { version, report } = await publish(transport, await build(entry, { ...options, watch: watch.add }));
        serving = version;
        console.log(report);
      } catch (error) {
        console.error(printable(`taskfleet: ${messageOf(error)}\nVersion ${serving} is still serving.`));
      }
    }
  }
  return {
    async start(transport) {
      const { version, report } = await publish(transport, first);
      console.log(report);
      void follow(transport, version);
    },
  };
}
