// Compiled, never run. Each line under `@ts-expect-error` must not compile.
import { byRef, connect, context, FleetError, get, put, type Ref, ref, remote, schedule, task, wait } from "taskfleet";
import { typeOf } from "./exactly.js";

const add = task("add", (a: number, b: number) => a + b);
const resize = task(
  "resize",
  { resources: { cpu: 1, memory: "512MB" }, retries: 5, timeout: "30s" },
  async (image: Buffer, width: number) => image.subarray(width),
);
const greet = task("greet", (name: string, loud?: boolean, ...more: number[]) => `${name}${loud}${more.length}`);
const three = add.remote(1, 2);
const text = greet.remote("a");

// Schedules
const delegating = task("delegating", async (n: number) => put<Record<string, number>>({ n }));
await schedule("nightly", { cron: "@daily" }, delegating, 1);
// @ts-expect-error
await schedule("nightly", { cron: "@daily" }, delegating, "1");

// Results
typeOf(three).is<Ref<number>>();
typeOf(await three.get()).is<number>();
typeOf(await add.run(three, 2)).is<number>();
typeOf(add.local(1, 2)).is<number>();
typeOf(resize.remote(await put(Buffer.alloc(1)), three)).is<Ref<Buffer>>();
typeOf(await get([three, text], { timeout: "1m" })).is<[number, string]>();
typeOf(await get([1, 2].map((n) => add.remote(n, n)))).is<number[]>();
typeOf(await wait([three], { count: 1, timeout: "5m" })).is<{ ready: Ref<number>[]; pending: Ref<number>[] }>();
typeOf(await ref<number>(three.id).get()).is<number>();
typeOf(await ref(three.id).get()).is<unknown>();
typeOf(context().signal).is<AbortSignal>();
// @ts-expect-error the check itself can fail
typeOf(three).is<Ref<unknown>>();
// @ts-expect-error a Ref is not a promise
three.then(() => {});
// @ts-expect-error get takes Refs
await get([3]);

// Arguments
greet.remote(text, undefined, 1, three);
// @ts-expect-error a value of another type
add.remote(1, "2");
// @ts-expect-error a Ref to another type
add.remote(1, text);
// @ts-expect-error a Ref to anything
add.remote(1, ref<unknown>(three.id));
// @ts-expect-error too few
add.remote(1);
// @ts-expect-error too many
await add.run(1, 2, 3);
// @ts-expect-error a promise is not a Ref
add.remote(1, add.run(1, 2));
// @ts-expect-error a local call resolves nothing
add.local(1, three);
// @ts-expect-error an object with an ID is not a Ref
add.remote(1, { id: three.id });

// Refs inside values
interface Order {
  lines: { price: number; note?: string }[];
  pair: [number, string];
  at: Date;
  stock: Map<string, number>;
  kind: "new" | "used";
}
const place = task("place", (order: Order) => order.lines.length);
const rest = { at: new Date(), stock: new Map<string, number>(), kind: "new" } as const;
place.remote({ ...rest, lines: [{ price: three, note: text }, await put({ price: 1 })], pair: [three, text] });
// @ts-expect-error the wrong Ref, deep inside
place.remote({ ...rest, lines: [{ price: text }], pair: [1, ""] });
// @ts-expect-error a Ref inside a Map is not resolved
place.remote({ ...rest, lines: [], pair: [1, ""], stock: new Map([["a", three]]) });
// @ts-expect-error a missing property
place.remote({ ...rest, lines: [] });

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
task("store", (value: Json) => value).remote({ a: [three, { b: text }] });
// @ts-expect-error a Date is not JSON
task("store", (value: Json) => value).remote({ a: [await put(new Date())] });
task("anything", (value: unknown) => value).remote([three, new Date()]);

const callback = task("callback", (run: () => number) => run());
// @ts-expect-error a function cannot travel
callback.remote(() => 1);

// byRef
const inspect = task("inspect", (reference: Ref<number>) => reference.id);
inspect.remote(byRef(three));
// @ts-expect-error it would arrive as a number
inspect.remote(three);
// @ts-expect-error it would arrive as a Ref
add.remote(byRef(three), 1);

// A returned Ref stands for its value
typeOf(task("forward", async () => add.remote(1, 2)).remote()).is<Ref<number>>();
typeOf(await task("either", (n: number) => (n > 0 ? add.remote(n, n) : "none")).run(1)).is<number | string>();

// Several returns
const split = task("split", { returns: 2 }, async (n: number): Promise<[number, Ref<string>]> => [n, text]);
typeOf(split.remote(1)).is<[Ref<number>, Ref<string>]>();
typeOf(await split.options({ retries: 1 }).run(1)).is<[number, string]>();
const pair = task("pair", (n: number): [number, string] => [n, ""]);
typeOf(pair.remote(1)).is<Ref<[number, string]>>();
typeOf(pair.options({ returns: 2 }).remote(1)).is<[Ref<number>, Ref<string>]>();
const [left, right] = task("unannotated", { returns: 2 }, (n: number) => [n, `${n}`]).remote(1);
typeOf(left).is<Ref<number>>();
typeOf(right).is<Ref<string>>();

// Options
typeOf(add.options({ key: "invoice-7", timeout: 500 }).remote(1, 2)).is<Ref<number>>();
// @ts-expect-error a misspelt option
add.options({ retrys: 1 });
// @ts-expect-error a key belongs to one call
task("keyed", { key: "k" }, () => 1);

// Without the module
typeOf(remote<typeof resize>("resize").remote(Buffer.alloc(1), 2)).is<Ref<Buffer>>();
typeOf(await remote<(a: string) => Promise<number>>("length").run(text)).is<number>();
typeOf(remote<typeof split>("split", { returns: 2 }).remote(1)).is<[Ref<number>, Ref<string>]>();
typeOf(await remote("add").run(1, three)).is<unknown>();
// @ts-expect-error the types still hold
remote<typeof resize>("resize").remote("image", 2);

// Connections and errors
await using _connection = connect({ address: "127.0.0.1:7070", token: "t", namespace: "n" });
// @ts-expect-error the reasons are a closed set
typeOf(new FleetError("NOT_FOUND", "").reason === "NOT_A_REASON");
