import type { ByRef, Ref } from "./ref.js";

type Opaque =
  | Uint8Array
  | ArrayBufferView
  | ArrayBuffer
  | Date
  | RegExp
  | Error
  | ReadonlyMap<unknown, unknown>
  | ReadonlySet<unknown>;

/** What may be passed for a parameter of type T: a Ref stands wherever its value may, in arrays and plain objects too. */
export type Argument<T> = Ref<T> | Literal<T>;

type Literal<T> =
  T extends Ref<infer Inner>
    ? ByRef<Inner>
    : T extends Opaque | { readonly isHandle: true }
      ? T
      : T extends (...args: never) => unknown
        ? never
        : T extends readonly unknown[]
          ? List<T>
          : T extends object
            ? { [K in keyof T]: Argument<T[K]> }
            : T;

/** A mapped array is expanded at once, which never ends for a recursive type such as JSON; `X[]` is expanded on use. */
type List<T extends readonly unknown[]> = T[number][] extends T
  ? readonly Argument<T[number]>[]
  : { [K in keyof T]: Argument<T[K]> };

export type Arguments<Parameters extends readonly unknown[]> = { [K in keyof Parameters]: Argument<Parameters[K]> };

/** What a function's result comes to: a promise is awaited, a generator returns, and a Ref stands for its value. */
export type Resolved<T> = Unwrapped<Returned<Awaited<T>>>;

type Returned<T> = T extends Generator<unknown, infer R, never> | AsyncGenerator<unknown, infer R, never> ? R : T;
type Yielded<T> = T extends Generator<infer Y, unknown, never> | AsyncGenerator<infer Y, unknown, never> ? Y : unknown;

type Unwrapped<T> = T extends Ref<infer Inner> ? Inner : T;
type Each<T> = { -readonly [K in keyof T]: Unwrapped<T[K]> };

/** What `remote` returns, given the number of returns. */
export type RefsOf<Result, Returns extends number> = Returns extends 1
  ? Ref<Resolved<Result>, Yielded<Result>>
  : RefEach<Each<Awaited<Result>>>;

type RefEach<T> = { [K in keyof T]: Ref<T[K]> };

/** What `run` resolves with. */
export type ValueOf<Result, Returns extends number> = Returns extends 1 ? Resolved<Result> : Each<Awaited<Result>>;
