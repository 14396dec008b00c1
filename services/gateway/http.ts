import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { TLSSocket } from "node:tls";
import type { TlsFiles } from "../../core/tls-files.js";

const PROBES = ["/healthz", "/readyz"];

/** Returns whether the request is one that it answers. */
export type Route = (request: IncomingMessage, response: ServerResponse) => boolean;

/**
 * Serves `/healthz`, which says that the process is alive, `/readyz`, which says whether it can serve, and anything
 * else by the first route that takes it.
 */
export async function startHttp(
  host: string,
  port: number,
  tls: TlsFiles<Buffer> | undefined,
  isReady: () => boolean,
  routes: readonly Route[] = [],
): Promise<{ server: Server; port: number }> {
  const server = serverFor(tls, (request, response) => {
    const reply = (status: number, text: string) =>
      response.writeHead(status, { "content-type": "text/plain" }).end(`${text}\n`);
    if (request.url === "/healthz") reply(200, "alive");
    else if (request.url === "/readyz") reply(isReady() ? 200 : 503, isReady() ? "ready" : "not ready");
    else if (!routes.some((route) => route(request, response))) reply(404, "not found");
  });
  await once(server.listen(port, host), "listening");
  return { server, port: (server.address() as AddressInfo).port };
}

/** Under mutual TLS only the probes are answered without a client certificate, since probes cannot bring one. */
function serverFor(tls: TlsFiles<Buffer> | undefined, serve: RequestListener): Server {
  if (!tls?.cert) return createServer(serve);
  return createTlsServer({ ...tls, requestCert: Boolean(tls.ca), rejectUnauthorized: false }, (request, response) => {
    if (!tls.ca || (request.socket as TLSSocket).authorized || PROBES.includes(request.url ?? ""))
      serve(request, response);
    else response.writeHead(403, { "content-type": "text/plain" }).end("a client certificate is needed\n");
  });
}
