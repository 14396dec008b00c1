import { FleetError, messageOf } from "../../core/errors.js";

export function joinAddress(host: string, port: number): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function cannotListen(address: string, flag: string): (error: unknown) => never {
  return (error) => {
    const cause = messageOf(error).includes("EADDRINUSE")
      ? `the port is in use. Stop what uses it, or choose another with ${flag}.`
      : messageOf(error);
    throw new FleetError("BAD_CONFIGURATION", `Cannot listen on ${address}: ${cause}`);
  };
}
