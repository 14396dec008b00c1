import { hash } from "node:crypto";
import { FleetError, quote } from "../../../core/errors.js";
import { checkLimit, LIMITS } from "../../../core/limits.js";
import { checkName } from "../../../core/names.js";
import { GATE } from "../../../core/tasks/gate.js";
import { blobFromProto, storeBlob } from "../../../core/values/stored.js";
import type { Deployment, DeployRequest, DeployResponse } from "../../../proto/gen/index.js";
import { readBlob, restoreBlob } from "../../store/object-blobs.js";
import { Release } from "../catalog.js";
import type { CallContext } from "../namespace.js";
import type { Handlers } from "./handler.js";

export const deploymentService: Handlers<"DeploymentService"> = {
  Deploy: { role: "deploy", unary: deploy },
  GetDeployment: {
    role: "read",
    async unary({ namespace: { catalog } }, { version }) {
      const release = await (version ? catalog.release(version) : catalog.refresh());
      if (release.version === "") throw new FleetError("NOT_FOUND", "Nothing is deployed in this namespace.");
      return { deployment: release.deployment };
    },
  },
};

async function deploy({ namespace }: CallContext, { deployment = {} }: DeployRequest): Promise<DeployResponse> {
  const { functions = [], packages = {} } = deployment;
  const bundle = blobFromProto(deployment.bundle ?? {});
  const version = hash("sha256", JSON.stringify([bundle.sha256, functions, packages])).slice(0, 16);
  const manifest: Deployment = { version, bundle: deployment.bundle, functions, packages };
  checkFunctions(new Release(version, manifest));
  // Deploying the same code again mends a bundle that the blob store has lost.
  const known = await namespace.catalog.release(version).catch(() => undefined);
  const stored = known && blobFromProto(known.deployment.bundle ?? {});
  if (stored && stored.key !== bundle.key)
    await restoreBlob(namespace.store, stored, readBlob(namespace.store, bundle));
  const input = { version, manifest: JSON.stringify(manifest), bundle: storeBlob(bundle) };
  if ((await namespace.store.run("deploy", input)) === "upload-gone") {
    throw new FleetError("NOT_FOUND", "The bundle's upload is unknown or over an hour old. Upload it again.");
  }
  return { version };
}

function checkFunctions(release: Release): void {
  const { functions = [] } = release.deployment;
  checkLimit(functions.length, LIMITS.functionsPerDeployment, "Functions in one deployment");
  const names = new Set<string>();
  for (const info of functions) {
    const name = checkName(info.name, "A function's name");
    if (names.has(name)) throw new FleetError("INVALID_ARGUMENT", `Two functions are named ${quote(name)}.`);
    if (name === GATE) throw new FleetError("INVALID_ARGUMENT", `The name ${quote(name)} belongs to taskfleet.`);
    names.add(name);
    release.resolve(name, 0, info.isActor ? { actor: {} } : undefined);
  }
}
