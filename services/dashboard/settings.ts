import type { Role } from "../../core/roles.js";

export interface DashboardOptions {
  /** Host names, in lower case, that the gateway is reached by. Addresses and localhost always pass. */
  httpNames: readonly string[];
  /** A link to a trace, with {traceId} and perhaps {spanId} in it. */
  traceUrl?: string | undefined;
}

/** The reply to POST /api/settings: what the page needs to know before it shows anything. */
export interface Settings extends Pick<DashboardOptions, "traceUrl"> {
  namespace: string;
  role: Role;
}
