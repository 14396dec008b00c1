// The dashboard's part of the HTTP port.
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { FleetError } from "../../core/errors.js";
import type { Authenticator } from "../gateway/authenticator.js";
import type { Binding } from "../gateway/grpc-binding.js";
import { JsonBinding } from "../gateway/json-binding.js";
import { serveAsset } from "./assets.js";
import { checkHost, checkOrigin } from "./same-origin.js";
import type { DashboardOptions, Settings } from "./settings.js";

const API = "/api/";

const HEADERS = new Map([
  [
    "content-security-policy",
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
      "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  ],
  ["cross-origin-resource-policy", "same-origin"],
  ["x-content-type-options", "nosniff"],
  ["referrer-policy", "same-origin"],
  ["cache-control", "no-store"],
]);

export function dashboardRoutes(
  binding: Binding,
  authenticator: Authenticator,
  { httpNames, traceUrl }: DashboardOptions,
): RequestListener {
  const api = new JsonBinding(binding, authenticator);

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkHost(request.headers, httpNames);
    const [path = ""] = (request.url ?? "").split("?");
    if (!path.startsWith(API)) return serveAsset(path, request, response);
    checkOrigin(request.headers);
    if (request.method !== "POST") throw new FleetError("INVALID_ARGUMENT", "The API takes only POST.");
    if (path !== `${API}settings`) return api.serve(path.slice(API.length), request, response);
    const { namespace, role } = await api.identify(request, "read");
    const settings: Settings = { namespace, role, traceUrl };
    response.setHeader("content-type", "application/json").end(JSON.stringify(settings));
  }

  return (request, response) => {
    response.setHeaders(HEADERS);
    route(request, response).catch((error: unknown) => api.refuse(response, error));
  };
}
