import type { IncomingMessage, ServerResponse } from "node:http";
import { FleetError, messageOf } from "../../../core/errors.js";
import { DEFAULT_NAMESPACE } from "../../../core/names.js";
import { unlessAborted } from "../../../core/signals.js";
import type { Namespace } from "../../api/namespace.js";
import { isExportConfigured } from "../../host/tracing.js";
import type { Store } from "../../store/store.js";
import type { Authenticator } from "../authenticator.js";
import type { Route } from "../http.js";
import { type Point, readPoints } from "./families.js";

const READ_MS = 8000;
const STATUS_OF_REASON: Record<string, number> = { UNAUTHENTICATED: 401, PERMISSION_DENIED: 403, UNAVAILABLE: 503 };

/** Starts OTLP if it is configured, and returns what serves `/metrics`. */
export async function startMetrics(
  store: Store,
  authenticator: Authenticator,
  open: (namespace: string) => Promise<Namespace>,
): Promise<Route> {
  const read = async (only?: string): Promise<Point[]> => {
    const unavailable = new FleetError("UNAVAILABLE", "The gateway cannot reach Redis.");
    if (!store.isReady) throw unavailable;
    const reading = (async () => {
      const names = only ? [only] : await store.namespaceNames();
      return readPoints(await Promise.all((names.length > 0 ? names.sort() : [DEFAULT_NAMESPACE]).map(open)));
    })();
    const late = AbortSignal.timeout(READ_MS);
    return unlessAborted(reading, late).catch((error: unknown) => Promise.reject(late.aborted ? unavailable : error));
  };
  if (isExportConfigured(process.env, "METRICS")) await (await import("./otel.js")).startExporting(read, store.log);

  const serve = async ({ headers }: IncomingMessage, response: ServerResponse) => {
    try {
      const { token } = await authenticator.admit(
        { authorization: headers.authorization, namespace: undefined },
        "read",
      );
      const text = (await import("./otel.js")).toPrometheusText(await read(token?.namespace));
      response.writeHead(200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }).end(text);
    } catch (error) {
      const status = (error instanceof FleetError && STATUS_OF_REASON[error.reason]) || 500;
      if (status === 500) store.log.error({ err: error }, "could not read the metrics");
      if (status === 401) response.setHeader("www-authenticate", "Bearer");
      response.writeHead(status, { "content-type": "text/plain" }).end(`${messageOf(error)}\n`);
    }
  };
  return (request, response) => {
    const isOurs = request.url?.split("?")[0] === "/metrics";
    if (isOurs) void serve(request, response);
    return isOurs;
  };
}
