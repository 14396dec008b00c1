import { FleetError } from "../../../core/errors.js";
import { redactRuntimeEnv } from "../../../core/tasks/runtime-env.js";
import { hasEnded } from "../../../core/tasks/states.js";
import type { Deployment } from "../../../proto/gen/index.js";
import { deploymentRecords, taskCounts } from "../../store/queries.js";
import { noSuchVersion } from "../catalog.js";
import { prepareDeployment } from "../deployment.js";
import { getErrorSource } from "../tasks/error-source.js";
import type { Handlers } from "./handler.js";

export const deploymentService: Handlers<"DeploymentService"> = {
  Deploy: {
    role: "deploy",
    async unary({ namespace }, { deployment = {} }) {
      const input = prepareDeployment(deployment);
      if ((await namespace.store.run("deploy", input)) === "ok") return { version: input.version };
      throw new FleetError("NOT_FOUND", "The deployment's upload is unknown or over an hour old. Upload it again.");
    },
  },
  GetDeployment: {
    role: "read",
    async unary({ namespace: { catalog } }, { version }) {
      const release = await (version ? catalog.reread(version) : catalog.refresh());
      if (release.version === "") throw new FleetError("NOT_FOUND", "Nothing is deployed in this namespace.");
      return { deployment: redact(release.deployment) };
    },
  },
  ListDeployments: {
    role: "read",
    async unary({ namespace: { store } }) {
      const [records, counts] = await Promise.all([deploymentRecords(store), taskCounts(store)]);
      const unfinished = new Map<string, number>();
      for (const { profile, state, count } of counts) {
        if (!hasEnded(state)) unfinished.set(profile.version, (unfinished.get(profile.version) ?? 0) + count);
      }
      const deployments = records.map(({ version, deployedAt, replaced, functions }, position) => ({
        version,
        current: position === 0,
        deployedAtMs: deployedAt,
        replaced,
        functions,
        unfinishedTasks: unfinished.get(version) ?? 0,
      }));
      return { deployments };
    },
  },
  GetErrorSource: { role: "read", unary: getErrorSource },
  Rollback: {
    role: "deploy",
    async unary({ namespace }, { version = "" }) {
      if ((await namespace.store.run("rollback", { version })) === "unknown") throw noSuchVersion(version);
      return {};
    },
  },
};

function redact({ runtimeEnv, functions, ...rest }: Deployment): Deployment {
  return {
    ...rest,
    runtimeEnv: redactRuntimeEnv(runtimeEnv),
    functions: functions?.map(({ options, ...info }) => ({
      ...info,
      options: options && { ...options, runtimeEnv: redactRuntimeEnv(options.runtimeEnv) },
    })),
  };
}
