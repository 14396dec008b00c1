// From a deployment as a caller wrote it to what the deploy script takes. No I/O.
import { hash } from "node:crypto";
import { FleetError, quote } from "../../core/errors.js";
import { checkLimit, LIMITS } from "../../core/limits.js";
import { checkName } from "../../core/names.js";
import { GATE } from "../../core/tasks/gate.js";
import { checkFilePath, checkPackages, checkRuntimeEnv, mergeRuntimeEnvs } from "../../core/tasks/runtime-env.js";
import { blobFromProto, storeBlob } from "../../core/values/stored.js";
import type { DeployedFile, Deployment } from "../../proto/gen/index.js";
import type { Scripts } from "../store/scripts.js";
import { Release } from "./catalog.js";

export function prepareDeployment(given: Deployment): Scripts["deploy"]["input"] {
  const { bundle = {}, archive, functions = [], packages = {}, files = [] } = given;
  const blobs = (archive ? [bundle, archive] : [bundle]).map(blobFromProto);
  const runtimeEnv = mergeRuntimeEnvs(given.runtimeEnv);
  checkRuntimeEnv(runtimeEnv ?? {});
  checkPackages(packages);
  checkFiles(files, archive?.sizeBytes ?? 0);

  const content = { ...given, functions, packages, runtimeEnv, files };
  const checksums = blobs.map((blob) => blob.sha256);
  const identity = { ...content, version: undefined, bundle: checksums, archive: undefined };
  const version = hash("sha256", JSON.stringify(identity)).slice(0, 16);
  const release = new Release(version, { ...content, version });
  release.checkShipped(runtimeEnv?.paths);
  checkFunctions(release);
  const manifest = JSON.stringify(release.deployment);
  checkLimit(manifest.length, LIMITS.specBytes, "Bytes in the description of one deployment");
  return { version, manifest, functions: functions.length, blobs: blobs.map(storeBlob) };
}

function checkFiles(files: readonly DeployedFile[], archiveBytes: number): void {
  checkLimit(files.length, LIMITS.filesPerDeployment, "Files in one deployment");
  const paths = new Set<string>();
  let bytes = 0;
  for (const { path = "", sizeBytes = 0 } of files) {
    checkFilePath(path);
    if (paths.has(path)) throw new FleetError("INVALID_ARGUMENT", `Two files have the path ${quote(path)}.`);
    paths.add(path);
    bytes += sizeBytes;
  }
  if (bytes === archiveBytes) return;
  throw new FleetError("INVALID_ARGUMENT", `The files have ${bytes} bytes, and their archive has ${archiveBytes}.`);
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
