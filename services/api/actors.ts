import { LRUCache } from "lru-cache";
import { callProfile } from "../../core/actors/profiles.js";
import { FleetError } from "../../core/errors.js";
import { parseId, rowKey, type TaskId } from "../../core/ids.js";
import type { Profile } from "../../core/tasks/profile.js";
import type { TaskSpec } from "../../proto/gen/index.js";
import type { NamespaceStore } from "../store/namespace-store.js";
import type { Catalog, Resolved } from "./catalog.js";

/** Resolves the calls to one actor, by the deployment that it was created on. */
export type MethodResolver = (spec: TaskSpec) => Resolved;

/** What never changes about the actors that calls have named lately. */
export class ActorDirectory {
  private readonly known = new LRUCache<string, MethodResolver>({ max: 50_000 });
  /** By the life's profile, which many actors share. */
  private readonly resolvers = new LRUCache<string, MethodResolver>({ max: 1000 });

  constructor(
    private readonly store: NamespaceStore,
    private readonly catalog: Catalog,
  ) {}

  /** By actor ID, as the specs write it. The resolver for an unknown actor throws. */
  async resolversFor(specs: readonly TaskSpec[]): Promise<Map<string, MethodResolver>> {
    const ids = [...new Set(specs.map((spec) => spec.actorId || ""))].filter(Boolean);
    const entries = ids.map(async (id) => [id, this.known.get(id) ?? (await this.lookUp(id).catch(refusing))] as const);
    return new Map(await Promise.all(entries));
  }

  private async lookUp(text: string): Promise<MethodResolver> {
    const id = parseId<TaskId>(text, "An actor's ID");
    const [found] = (await this.store.run("actors", { key: rowKey(id) })).actors;
    if (!found || !id.startsWith(found.row.head)) throw noSuchActor(id);
    const resolver = this.resolvers.get(found.row.profile) ?? (await this.makeResolver(found.profileText));
    this.resolvers.set(found.row.profile, resolver);
    this.known.set(text, resolver);
    return resolver;
  }

  private async makeResolver(profileText: string): Promise<MethodResolver> {
    const life = JSON.parse(profileText) as Profile;
    const info = (await this.catalog.release(life.version)).info(life.function);
    const resolved = new LRUCache<string, Resolved>({ max: 200 });
    return ({ function: method = "", returns, options }) => {
      const key = options || (returns ?? 1) > 1 ? JSON.stringify([method, returns, options]) : `.${method}`;
      const call = resolved.get(key) ?? {
        ...callProfile(life, info, method, returns || 1, options ?? {}),
        options: options ?? {},
      };
      resolved.set(key, call);
      return call;
    };
  }
}

export function noSuchActor(id: string): FleetError {
  return new FleetError("NOT_FOUND", `No actor has the ID ${id}. It never existed here, or died long ago.`);
}

function refusing(error: unknown): MethodResolver {
  if (!(error instanceof FleetError) || error.reason === "UNAVAILABLE") throw error;
  return () => {
    throw error;
  };
}
