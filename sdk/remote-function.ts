import { returnIds } from "../core/ids.js";
import { checkName } from "../core/names.js";
import { ambient } from "./ambient.js";
import type { Arguments, RefsOf, ValueOf } from "./call-types.js";
import type { Call } from "./client/spec.js";
import { currentClient } from "./connect.js";
import { type MapFailure, type MapOptions, type Mapped, map } from "./map.js";
import { type CallOptions, mergeCallOptions, toWireOptions } from "./options.js";
import { Ref } from "./ref.js";
import type { Task } from "./task.js";

/** A deployed function, as its callers see it. */
export interface RemoteFunction<Parameters extends readonly unknown[], Result, Returns extends number = 1> {
  readonly name: string;
  /** @internal */
  readonly call: Call;
  /** Submits a task and returns its Ref at once. */
  remote: (...args: Arguments<Parameters>) => RefsOf<Result, Returns>;
  /** Submits a task and waits for its result. Without a `key`, the result is released once it is delivered. */
  run: (...args: Arguments<Parameters>) => Promise<ValueOf<Result, Returns>>;
  /** Calls the function on each item, with flat memory. Leaving the loop early cancels the rest, unless there is a key. */
  map<Item extends Arguments<Parameters>[0]>(
    items: Iterable<Item> | AsyncIterable<Item>,
    options: MapOptions<Item> & { settled: true },
  ): AsyncGenerator<Mapped<ValueOf<Result, 1>> | MapFailure>;
  map<Item extends Arguments<Parameters>[0]>(
    items: Iterable<Item> | AsyncIterable<Item>,
    options?: MapOptions<Item> & { settled?: false },
  ): AsyncGenerator<Mapped<ValueOf<Result, 1>>>;
  /** The same function with other options, for one call or many. */
  options<const N extends number = Returns>(
    options: CallOptions & { returns?: N },
  ): RemoteFunction<Parameters, Result, N>;
}

type Untyped = RemoteFunction<unknown[], unknown>;

/** `target.returns` is what the function declares. The other options that it declares are in its deployment. */
export function remoteFunction(target: Pick<Call, "function" | "returns" | "actorId">, options: CallOptions): Untyped {
  const call: Call = {
    ...target,
    returns: options.returns ?? target.returns,
    key: options.key,
    transient: options.transient,
    options: toWireOptions(options),
  };
  const submit = (what: Call, args: unknown[]): Ref[] => {
    const submission = currentClient().submit(what, args);
    return returnIds(submission.id, what.returns).map((id) => new Ref(id, submission));
  };
  return {
    call,
    name: target.function,
    remote(...args) {
      const refs = submit(call, args);
      return (call.returns === 1 ? refs[0] : refs) as Ref;
    },
    async run(...args) {
      const client = currentClient();
      // A parent may be retried and ask again, so its child's result is released only when the parent ends.
      const inTask = ambient.inExecutor;
      const refs = submit({ ...call, transient: inTask }, args);
      const values = await client.get(refs, {});
      if (!inTask && !call.key) client.delivered(refs);
      return call.returns === 1 ? values[0] : values;
    },
    map(items: Iterable<unknown> | AsyncIterable<unknown>, mapOptions: MapOptions = {}) {
      const callWith = (more?: CallOptions) =>
        more ? remoteFunction(target, mergeCallOptions(options, more)).call : call;
      return map(currentClient(), callWith, items, mapOptions) as never;
    },
    options: (more) => remoteFunction(target, mergeCallOptions(options, more)) as never,
  };
}

type Described<F> = F extends Task<infer P, infer R, infer N> | RemoteFunction<infer P, infer R, infer N>
  ? RemoteFunction<P, R, N>
  : FromFunction<F>;
type FromFunction<F> = F extends (...args: infer P) => infer R ? RemoteFunction<P, R> : never;

/**
 * Names a deployed function without loading its module: `remote<typeof resize>("resize")`, with a type-only import.
 * A function with several returns needs `{ returns }` here too.
 */
export function remote<F = (...args: unknown[]) => unknown>(name: string, options: CallOptions = {}): Described<F> {
  return remoteFunction({ function: checkName(name, "A function's name"), returns: 1 }, options) as Described<F>;
}
