import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";

/** Serves `/healthz`, which says that the process is alive, and `/readyz`, which says whether it can serve. */
export async function startHttp(
  host: string,
  port: number,
  isReady: () => boolean,
): Promise<{ server: Server; port: number }> {
  const server = createServer((request, response) => {
    const reply = (status: number, text: string) =>
      response.writeHead(status, { "content-type": "text/plain" }).end(`${text}\n`);
    if (request.url === "/healthz") reply(200, "alive");
    else if (request.url !== "/readyz") reply(404, "not found");
    else if (isReady()) reply(200, "ready");
    else reply(503, "not ready");
  });
  await once(server.listen(port, host), "listening");
  return { server, port: (server.address() as AddressInfo).port };
}
