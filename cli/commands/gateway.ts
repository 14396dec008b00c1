import { Command } from "commander";
import { addFlags } from "../flags.js";
import { type GatewayFlags, gatewayFlags, type StoreFlags, storeFlags } from "../server-flags.js";

export const gateway = addFlags(new Command("gateway"), storeFlags({ embedded: false }), gatewayFlags())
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
