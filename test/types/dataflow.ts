// Never run: it passes when it compiles.
import { dataflow, type Flow, type KeyedWindow, type Ref, type Window } from "taskfleet";
import { typeOf } from "./exactly.js";

const report = dataflow("report", {}, (flow, path: string) => {
  const orders = flow.jsonLines<{ customer: number; cents: number; at: Date }>(path);
  const names = flow.array([{ id: 1, name: "Ada" }]).keyBy(
    ({ id }) => id,
    ({ name }) => name,
  );
  const cents = orders.keyBy(
    ({ customer }) => customer,
    (order) => order.cents,
  );
  const hourly = orders.window({ length: "1h", timestamp: ({ at }) => at });

  typeOf(cents.gather()).is<Flow<[number, number[]]>>();
  typeOf(cents.join(names)).is<Flow<[number, number, string]>>();
  typeOf(cents.join(names, { kind: "left" })).is<Flow<[number, number, string | null]>>();
  typeOf(hourly.map((order) => order.cents).reduce("max")).is<Flow<Window<number>>>();
  typeOf(hourly.keyBy(({ customer }) => customer).count()).is<Flow<KeyedWindow<number, number>>>();
  flow
    .array(["a", null])
    .filter((text) => text !== null)
    .toTextFiles("out");
  orders
    .map(async ({ cents }) => cents)
    .compute({ init: () => 0, step: (sum, n, emit: (total: string) => void) => (emit(`${sum}`), sum + n) })
    .toTextFiles("out");

  // @ts-expect-error Only numbers and bigints have a sum.
  names.reduce("sum");
  // @ts-expect-error The keys of a join have one type.
  cents.join(orders.keyBy(({ at }) => at));
  // @ts-expect-error A window needs an aggregation.
  hourly.keyBy(({ customer }) => customer).partition();
  // @ts-expect-error A text file takes strings.
  orders.toTextFiles("out");
  // @ts-expect-error A string would be spread into its letters.
  orders.flatMap(() => "text");

  return { totals: cents.reduce("sum").collect(), names: names.count().toObjects() };
});

typeOf(await report.run("a")).is<{ totals: [number, number][]; names: Ref<[number, number][]>[] }>();
typeOf(await dataflow("none", {}, (flow) => flow.range(1).toJsonLines("out")).run()).is<null>();
// @ts-expect-error The arguments are those of the function.
report.remote(1);
