import type { Option } from "commander";
import { GrpcTransport } from "../sdk/transport/grpc-transport.js";
import { type ConnectOptions, resolveConnection } from "../sdk/transport/options.js";
import type { Transport } from "../sdk/transport/transport.js";
import { flag } from "./flags.js";

export type ClientFlags = ConnectOptions;

export function clientFlags(): Option[] {
  return [
    flag("--address <host:port>", "the gateway; several with commas between (default: 127.0.0.1:7070)"),
    flag("--namespace <name>", 'the namespace (default: "default")'),
    flag("--token <token>", "the token; prefer the variable, which other users cannot list"),
  ];
}

export function openTransport(flags: ClientFlags): Transport {
  return new GrpcTransport(resolveConnection(flags));
}
