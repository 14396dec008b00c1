import { checkOptionNames } from "../core/checks.js";
import { checkName } from "../core/names.js";
import type { PauseRequest } from "../proto/gen/index.js";
import { currentClient } from "./connect.js";

type Named = string | { readonly name: string };

/** No task of the function, or of this one limit key, starts until `resume`. Running ones finish. */
export async function pause(which: Named, options: { limitKey?: string } = {}): Promise<void> {
  await currentClient().transport.call("FlowService", "Pause", requestFor(which, options));
}

export async function resume(which: Named, options: { limitKey?: string } = {}): Promise<void> {
  await currentClient().transport.call("FlowService", "Resume", requestFor(which, options));
}

/** To the gateway an empty key is no key, which would pause the whole function. */
function requestFor(which: Named, options: { limitKey?: string }): PauseRequest {
  checkOptionNames(options, ["limitKey"], "A pause");
  const limitKey = options.limitKey === undefined ? undefined : checkName(options.limitKey, "A limit key");
  return { function: typeof which === "string" ? which : which.name, limitKey };
}
