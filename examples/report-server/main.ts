// A web server that makes a report on demand. It keeps no state: a report's address is its Ref's ID.
//   taskfleet dev examples/report-server/tasks.ts
//   node dist/examples/report-server/main.js [PORT] [MONTHS]
// For one trace from the request to the last task, give both the same OTEL_EXPORTER_OTLP_ENDPOINT.
import { randomUUID } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { getTask, type Ref, ref } from "taskfleet";
import { formPage, REPORT_PAGE } from "./pages.js";
import { report } from "./tasks.js";

const [port = 8080, months = 240] = process.argv.slice(2).map(Number);
if (process.env.OTEL_EXPORTER_OTLP_ENDPOINT) {
  new NodeSDK({
    serviceName: "reports",
    autoDetectResources: false,
    metricReaders: [],
    logRecordProcessors: [],
  }).start();
}

/** The key makes two clicks one task, even if they reach different servers. */
function start(ticket: string): Promise<Ref<string>> {
  return trace.getTracer("reports").startActiveSpan("POST /reports", async (span) => {
    const result = report.options({ key: `report/${ticket}` }).remote(months);
    await getTask(result).finally(() => span.end()); // It is stored before anyone is told of it.
    return result;
  });
}

/** Progress begins with the latest, so a page that is reloaded carries on from there. */
async function follow(result: Ref<string>, response: ServerResponse): Promise<void> {
  const left = new AbortController();
  response.on("close", () => left.abort()).writeHead(200, { "content-type": "text/event-stream" });
  const send = (event: string, data: unknown) => response.write(`event: ${event}\ndata: ${JSON.stringify(data)}\n\n`);
  try {
    for await (const progress of result.progress({ signal: left.signal })) send("progress", progress);
    send("end", await result.get({ signal: left.signal }));
  } catch {
    send("end", "This report failed, or has expired.");
  }
  response.end();
}

async function route({ method, url = "" }: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const html = (page: string) => response.writeHead(200, { "content-type": "text/html" }).end(page);
  const [, ticket] = /^\/reports\?ticket=([\w-]{36})$/.exec(url) ?? [];
  const [, id, events] = /^\/reports\/([\da-f]{40})(\/events)?$/.exec(url) ?? [];
  if (ticket && method === "POST")
    return response.writeHead(303, { location: `/reports/${(await start(ticket)).id}` }).end();
  if (id) return events ? follow(ref(id), response) : html(REPORT_PAGE);
  return url === "/" ? html(formPage(randomUUID())) : response.writeHead(404).end();
}

const server = createServer((request, response) => {
  route(request, response).catch((error: unknown) => {
    console.error(error);
    response.writeHead(503).end("Try again later.");
  });
});
server.listen(port, "127.0.0.1", () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
