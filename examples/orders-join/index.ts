// taskfleet dev examples/orders-join/index.ts
// taskfleet run revenue-by-country '"examples/orders-join/orders.jsonl"' '"examples/orders-join/customers.jsonl"'
import { dataflow } from "taskfleet";
import { z } from "zod";

const Order = z.object({ customer: z.number(), cents: z.number().int() });
const Customer = z.object({ id: z.number(), country: z.string() });

/** Joins two JSON Lines files of any size. The orders of unknown customers count under null. */
export const revenueByCountry = dataflow(
  "revenue-by-country",
  {},
  (flow, ordersPath: string, customersPath: string) => {
    const orders = flow.jsonLines(ordersPath, { name: "orders", parse: (value) => Order.parse(value) });
    const customers = flow.jsonLines(customersPath, { name: "customers", parse: (value) => Customer.parse(value) });
    return orders
      .keyBy((order) => order.customer)
      .join(
        customers.keyBy((customer) => customer.id),
        { kind: "left" },
      )
      .keyBy(
        ([, , customer]) => customer?.country ?? null,
        ([, order]) => order.cents,
      )
      .reduce("sum", { name: "revenue" })
      .collect();
  },
);
