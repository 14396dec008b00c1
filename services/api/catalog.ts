import { LRUCache } from "lru-cache";
import { lifeProfile } from "../../core/actors/profiles.js";
import { FleetError, quote } from "../../core/errors.js";
import { didYouMean } from "../../core/suggest.js";
import { GATE } from "../../core/tasks/gate.js";
import { makeProfile, mergeOptions, type NamedProfile } from "../../core/tasks/profile.js";
import { isWithin, mergeRuntimeEnvs, type SealedEnv, unsealRuntimeEnv } from "../../core/tasks/runtime-env.js";
import type { Deployment, FunctionInfo, TaskOptions } from "../../proto/gen/index.js";
import type { NamespaceStore } from "../store/namespace-store.js";
import { currentVersion, manifestOf } from "../store/queries.js";

/** A call's options over its function's, and the profile that they make. */
export interface Resolved extends NamedProfile {
  options: TaskOptions;
}

/** One deployment's functions. */
export class Release {
  private readonly functions: Map<string, FunctionInfo>;
  private readonly resolved = new LRUCache<string, Resolved>({
    max: 2000,
    maxSize: 32_000_000,
    sizeCalculation: ({ text }, key) => text.length + key.length,
  });

  constructor(
    readonly version: string,
    readonly deployment: Deployment,
  ) {
    this.functions = new Map((deployment.functions ?? []).map((info) => [info.name ?? "", info]));
  }

  has(name: string): boolean {
    return this.functions.has(name) || name === GATE;
  }

  info(name: string): FunctionInfo {
    const info = name === GATE ? { name, returns: 1 } : this.functions.get(name);
    if (info) return info;
    const hint = this.version === "" ? " Nothing is deployed yet: run `taskfleet deploy ENTRY`." : "";
    const nearest = didYouMean(name, [...this.functions.keys()]);
    throw new FleetError("FUNCTION_NOT_DEPLOYED", `No function ${quote(name)} is deployed.${hint}${nearest}`);
  }

  /** `returns` is 0 if the call does not say. `inherited` is the runtime environment of the task that calls. */
  resolve(name: string, returns: number, options: TaskOptions | undefined, inherited?: SealedEnv): Resolved {
    const key =
      options || inherited || returns > 1 ? JSON.stringify([name, returns, options, inherited]) : returns + name;
    let resolved = this.resolved.get(key);
    if (!resolved) {
      const info = this.info(name);
      if (returns && info.returns && returns !== info.returns) {
        throw new FleetError(
          "INVALID_ARGUMENT",
          `Function ${quote(name)} is deployed with ${info.returns} returns, and this call expects ${returns}.`,
        );
      }
      const merged = mergeOptions(info.options, options);
      merged.runtimeEnv = mergeRuntimeEnvs(unsealRuntimeEnv(inherited), merged.runtimeEnv);
      if (Boolean(info.isActor) !== (options?.actor !== undefined)) {
        const what = info.isActor
          ? "an actor class: create an actor, and call its methods"
          : "a function, not an actor class";
        throw new FleetError("INVALID_ARGUMENT", `${quote(name)} is ${what}.`);
      }
      const profile = info.isActor
        ? lifeProfile(name, this.version, merged)
        : makeProfile(name, this.version, returns || info.returns || 1, merged);
      resolved = { ...profile, options: merged };
      this.checkShipped(merged.runtimeEnv?.paths);
      this.resolved.set(key, resolved);
    }
    return resolved;
  }

  checkShipped(paths: readonly string[] = []): void {
    const absent = paths.find((path) => !this.deployment.files?.some((file) => isWithin(file.path ?? "", path)));
    if (absent === undefined) return;
    throw new FleetError(
      "NOT_FOUND",
      `The deployment has no file ${quote(absent)}. Name it in a function's runtimeEnv or with \`deploy --file\`, ` +
        "or give its text.",
    );
  }
}

export function noSuchVersion(version: string): FleetError {
  return new FleetError("NOT_FOUND", `No deployment has the version ${quote(version)}. See \`taskfleet deployments\`.`);
}

const NOTHING_DEPLOYED = new Release("", {});

/** A namespace's deployments. They are immutable, so only which one is current can go out of date. */
export class Catalog {
  private readonly releases = new LRUCache<string, Release>({ max: 50 });
  private latest: Release | undefined;

  constructor(private readonly store: NamespaceStore) {}

  /** The deployment that was current when last read. The submit script says when it no longer is. */
  current(): Release | Promise<Release> {
    return this.latest ?? this.refresh();
  }

  async refresh(): Promise<Release> {
    const version = await currentVersion(this.store);
    this.latest = version === null ? NOTHING_DEPLOYED : await this.release(version);
    return this.latest;
  }

  /** As it is stored now. A version may have been collected, or deployed again with new copies of its blobs. */
  reread(version: string): Promise<Release> {
    this.releases.delete(version);
    return this.release(version);
  }

  async release(version: string): Promise<Release> {
    let release = this.releases.get(version);
    if (!release) {
      const manifest = await manifestOf(this.store, version);
      if (manifest === null) throw noSuchVersion(version);
      release = new Release(version, JSON.parse(manifest) as Deployment);
      this.releases.set(version, release);
    }
    return release;
  }
}
