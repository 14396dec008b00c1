import { FleetError } from "../core/errors.js";
import { slices } from "../core/slices.js";
import { currentClient } from "./connect.js";
import { type GetOptions, Ref, waitLimits } from "./ref.js";

export type ValuesOf<Refs extends readonly Ref[]> = {
  -readonly [K in keyof Refs]: Refs[K] extends Ref<infer T> ? T : never;
};

export interface WaitOptions extends GetOptions {
  /** How many must be ready. Default 1. */
  count?: number;
}

/** Stores a value, and resolves when it is on disk. Do not change a Buffer that you put until then. */
export async function put<T>(value: T): Promise<Ref<T>> {
  const reference = new Ref<T>(await currentClient().put(value));
  reference.isReady = true;
  return reference;
}

/** Waits for the values. Rejects with the first failure that arrives. */
export function get<T>(reference: Ref<T>, options?: GetOptions): Promise<T>;
export function get<const Refs extends readonly Ref[]>(refs: Refs, options?: GetOptions): Promise<ValuesOf<Refs>>;
export async function get(refs: Ref | readonly Ref[], options?: GetOptions): Promise<unknown> {
  if (refs instanceof Ref) return refs.get(options);
  return currentClient().get(checkRefs(refs, "get"), waitLimits(options));
}

/** Returns when `count` are ready or the time is up, which is not an error. Failed counts as ready. */
export async function wait<R extends Ref>(
  refs: readonly R[],
  { count = Math.min(1, refs.length), ...options }: WaitOptions = {},
): Promise<{ ready: R[]; pending: R[] }> {
  checkRefs(refs, "wait");
  if (!Number.isInteger(count) || count < 0 || count > refs.length) {
    throw new FleetError("INVALID_ARGUMENT", `Cannot wait for ${count} of ${refs.length} Refs.`);
  }
  await currentClient().wait(refs, count, waitLimits(options));
  return { ready: refs.filter((one) => one.isReady), pending: refs.filter((one) => !one.isReady) };
}

/** Releases objects before their retention ends. Each stays for as long as an unfinished task needs it. */
export async function free(refs: Ref | readonly Ref[]): Promise<void> {
  await currentClient().free(checkRefs(refs instanceof Ref ? [refs] : refs, "free").map((one) => one.id));
}

/** Cancels their tasks, with their children and dependants. Returns how many of these tasks had not ended. */
export async function cancel(refs: Ref | readonly Ref[]): Promise<number> {
  let total = 0;
  for (const some of slices(checkRefs(refs instanceof Ref ? [refs] : refs, "cancel"), 50_000)) {
    const ids = some.map((one) => one.id);
    total += (await currentClient().callAbout(some, "TaskService", "Cancel", { ids })).cancelled ?? 0;
  }
  return total;
}

/** Resolves when all that was submitted so far is stored. Rejects if some of it was refused and nobody has heard. */
export async function flush(): Promise<void> {
  await currentClient().flush();
}

function checkRefs(refs: readonly Ref[], name: string): readonly Ref[] {
  if (Array.isArray(refs) && refs.every((one) => one instanceof Ref)) return refs;
  throw new FleetError("INVALID_ARGUMENT", `${name}() takes Refs, as remote() and put() return them.`);
}
