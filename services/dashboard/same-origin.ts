// Keeps other web pages out. A browser lets any page send requests to loopback, where a gateway may ask for no token.
import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { FleetError, quote } from "../../core/errors.js";

/** A page whose own name was pointed at this machine (DNS rebinding) still sends that name. An address is safe. */
export function checkHost({ host = "" }: IncomingHttpHeaders, names: readonly string[]): void {
  const name = URL.parse(`http://${host}`)?.hostname ?? "";
  if (isIP(name.replace(/^\[(.*)\]$/, "$1")) || name === "localhost" || names.includes(name)) return;
  throw new FleetError(
    "PERMISSION_DENIED",
    `This gateway does not answer to the name ${quote(name)}. If the name is yours, give it with --http-name.`,
  );
}

/** Passes the dashboard's own requests, and those of programs, which send no Origin. */
export function checkOrigin(headers: IncomingHttpHeaders): void {
  const { host, origin, "sec-fetch-site": site } = headers;
  // The browser's own word comes first, since a proxy may have rewritten Host.
  const isOwn = site ? site === "same-origin" : origin === undefined || URL.parse(origin)?.host === host;
  if (!isOwn) throw new FleetError("PERMISSION_DENIED", "A page of another origin may not call this gateway.");
  // No form can send this type, and another origin's script only after a preflight, which is never granted.
  if (!/^application\/json\s*(;|$)/i.test(headers["content-type"] ?? "")) {
    throw new FleetError("INVALID_ARGUMENT", "Send a POST with `content-type: application/json`.");
  }
}
