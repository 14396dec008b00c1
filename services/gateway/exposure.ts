// Who can reach a gateway, and what that demands of it.
import { lookup } from "node:dns/promises";
import { BlockList } from "node:net";
import { ServerCredentials } from "@grpc/grpc-js";
import { FleetError, quote } from "../../core/errors.js";
import type { TlsFiles } from "../../core/tls-files.js";
import type { Store } from "../store/store.js";
import { Authenticator } from "./authenticator.js";

export interface Exposure {
  host: string;
  /** Also on loopback while there are none, as behind a proxy. */
  requireTokens?: boolean | undefined;
  /** With a `cert`, both ports speak TLS. With a `ca` too, clients need a certificate that it signed. */
  tls?: TlsFiles<Buffer> | undefined;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

async function isLoopback(host: string): Promise<boolean> {
  const addresses = host === "" ? [] : await lookup(host, { all: true }).catch(() => []);
  if (addresses.length === 0) throw new FleetError("BAD_CONFIGURATION", `--host ${quote(host)} names no address.`);
  return addresses.every(({ address, family }) => LOOPBACK.check(address, family === 6 ? "ipv6" : "ipv4"));
}

/** Deploying is running code, so this refuses a gateway that other machines could use without a token. */
export async function startAuthenticator(store: Store, { host, requireTokens, tls }: Exposure): Promise<Authenticator> {
  if (tls?.ca && !tls.cert)
    throw new FleetError("BAD_CONFIGURATION", "--tls-client-ca needs --tls-cert and --tls-key.");
  const exposed = !(await isLoopback(host));
  const authenticator = await Authenticator.start(store, exposed || requireTokens === true);
  if (exposed && !authenticator.hasTokens) {
    authenticator.stop();
    throw new FleetError(
      "BAD_CONFIGURATION",
      `Refusing to listen on ${host} with no tokens: anyone who reached it could run code on the workers. ` +
        "Make one with `taskfleet token create --redis URL --role admin`.",
    );
  }
  if (exposed && !tls?.cert) store.log.warn("tokens cross the network in clear text; set --tls-cert and --tls-key");
  return authenticator;
}

export function serverCredentials({ ca, cert, key }: TlsFiles<Buffer> = {}): ServerCredentials {
  if (!cert || !key) return ServerCredentials.createInsecure();
  return ServerCredentials.createSsl(ca ?? null, [{ cert_chain: cert, private_key: key }], ca !== undefined);
}
