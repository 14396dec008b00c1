import { currentClient } from "./connect.js";

type Named = string | { readonly name: string };

const nameOf = (which: Named) => (typeof which === "string" ? which : which.name);

/** No task of the function, or of this one limit key, starts until `resume`. Running ones finish. */
export async function pause(which: Named, { limitKey }: { limitKey?: string } = {}): Promise<void> {
  await currentClient().transport.call("FlowService", "Pause", { function: nameOf(which), limitKey });
}

export async function resume(which: Named, { limitKey }: { limitKey?: string } = {}): Promise<void> {
  await currentClient().transport.call("FlowService", "Resume", { function: nameOf(which), limitKey });
}
