import { Command } from "commander";
import { addFlags } from "../flags.js";
import { type GatewayFlags, gatewayFlags, gatewaySecurityFlags, type StoreFlags, storeFlags } from "../server-flags.js";

export const gateway = addFlags(
  new Command("gateway"),
  storeFlags({ embedded: false }),
  gatewayFlags(),
  gatewaySecurityFlags(),
)
  .description("serve the gRPC API; run as many as you like")
  .action(async (flags: StoreFlags & GatewayFlags) => {
    const { openGateway, openStore, stopOnSignal } = await import("../servers.js");
    const store = await openStore("gateway", flags);
    const server = await openGateway(store, flags);
    stopOnSignal(flags.grace, async (hurry) => {
      await server.stop(hurry);
      store.close();
    });
    console.log(`ready: gateway on ${server.address}, HTTP on ${server.httpUrl}`);
  });
