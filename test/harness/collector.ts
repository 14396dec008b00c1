import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Span {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  scope: string;
  startMs: number;
  endMs: number;
  status: { code?: number; message?: string };
  attributes: Record<string, unknown>;
  resource: Record<string, unknown>;
  events: { name: string }[];
  links: { traceId: string; spanId: string; attributes: Record<string, unknown> }[];
}

const flatten = (pairs = []) => Object.fromEntries(pairs.map(({ key, value }) => [key, Object.values(value)[0]]));

/** An OTLP receiver on loopback, for JSON over HTTP. */
export class Collector {
  readonly spans: Span[] = [];
  readonly requests: { path: string; headers: Record<string, unknown>; body: string }[] = [];
  /** The variables that point a server here. */
  readonly env: Record<string, string> = { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", OTEL_BSP_SCHEDULE_DELAY: "20" };
  private readonly server = createServer((request, response) => {
    text(request).then(
      (body) => {
        this.requests.push({ path: request.url!, headers: request.headers, body });
        this.take(JSON.parse(body));
        response.setHeader("content-type", "application/json").end("{}");
      },
      () => {},
    );
  });

  async start(): Promise<this> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.env.OTEL_EXPORTER_OTLP_ENDPOINT = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private take({ resourceSpans = [] }): void {
    for (const { resource, scopeSpans } of resourceSpans) {
      const shared = flatten(resource.attributes);
      for (const { scope, spans } of scopeSpans) {
        for (const span of spans) {
          this.spans.push({
            ...span,
            scope: scope.name,
            resource: shared,
            startMs: Number(BigInt(span.startTimeUnixNano) / 1000n) / 1000,
            endMs: Number(BigInt(span.endTimeUnixNano) / 1000n) / 1000,
            attributes: flatten(span.attributes),
            links: span.links.map((link) => ({ ...link, attributes: flatten(link.attributes) })),
          });
        }
      }
    }
  }
}
