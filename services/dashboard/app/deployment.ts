import { hasReason } from "../../../core/errors.js";
import type { FunctionInfo } from "../../../proto/gen/index.js";
import { call } from "./api.js";
import { type Live, useLive } from "./live.js";

/** The functions of a deployment, by default the current one. None if nothing is deployed. */
export function useFunctions(version?: string): Live<FunctionInfo[]> {
  const read = async (signal: AbortSignal) => {
    try {
      const { deployment } = await call("DeploymentService", "GetDeployment", { version }, signal);
      return (deployment?.functions ?? []).toSorted((a, b) => (a.name ?? "").localeCompare(b.name ?? ""));
    } catch (error) {
      if (!version && hasReason(error, "NOT_FOUND")) return [];
      throw error;
    }
  };
  return useLive(["functions", version], read, { everyMs: 10_000 });
}
