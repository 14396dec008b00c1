import type { RequestListener } from "node:http";
import type { Authenticator } from "../gateway/authenticator.js";
import type { Binding } from "../gateway/grpc-binding.js";
import type { Route } from "../gateway/http.js";
import type { DashboardOptions } from "./settings.js";

/** Takes every request, so it goes last. Its code loads at the first one, and costs the gateway's start nothing. */
export function dashboardRoute(binding: Binding, authenticator: Authenticator, options: DashboardOptions): Route {
  let loading: Promise<RequestListener> | undefined;
  return (request, response) => {
    loading ??= import("./routes.js").then(({ dashboardRoutes }) => dashboardRoutes(binding, authenticator, options));
    loading
      .then((serve) => serve(request, response))
      .catch((err: unknown) => {
        binding.log.error({ err }, "could not load the dashboard");
        response.writeHead(500).end();
      });
    return true;
  };
}
