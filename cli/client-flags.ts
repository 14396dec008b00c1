import type { Option } from "commander";
import { GrpcTransport } from "../sdk/transport/grpc-transport.js";
import { CONNECT_OPTIONS, type ConnectOptions, resolveConnection } from "../sdk/transport/options.js";
import type { Transport } from "../sdk/transport/transport.js";
import { flag, toggle } from "./flags.js";

export type ClientFlags = ConnectOptions;

export function clientFlags(): Option[] {
  return [
    flag("--address <host:port>", "the gateway; several with commas between (default: 127.0.0.1:7070)"),
    flag("--namespace <name>", `the namespace (default: the token's, else "default")`),
    flag("--token <token>", "the token; prefer the variable, which other users cannot list"),
    toggle("--tls", "use TLS, trusting the usual authorities; any other --tls flag implies it"),
    flag("--tls-ca <file>", "trust this authority instead"),
    flag("--tls-client-cert <file>", "the certificate to show to a gateway that asks for one"),
    flag("--tls-client-key <file>", "its private key"),
    flag("--tls-server-name <name>", "the name in the gateway's certificate, if it is not the one in --address"),
  ];
}

export function openTransport(flags: ClientFlags): Transport {
  return new GrpcTransport(resolveConnection(flags));
}

/** Those of a command's flags that `connect` takes. */
export function connectionOf(flags: ClientFlags): ConnectOptions {
  return Object.fromEntries(CONNECT_OPTIONS.map((name) => [name, flags[name]]));
}
