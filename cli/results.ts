import { errorOf } from "../core/failure.js";
import type { Encoded } from "../core/values/codec.js";
import { toJsonText } from "../core/values/codec.js";
import { fromLiteral } from "../core/values/wire.js";
import type { Transport } from "../sdk/transport/transport.js";
import { printableJson } from "./terminal.js";

/** Waits for the objects. A task's failure is thrown. */
export async function readValues(transport: Transport, objectIds: string[]): Promise<Encoded[]> {
  const { results = [] } = await transport.call("ObjectService", "Get", { objectIds, acceptCbor: true });
  return Promise.all(
    results.map(async (result) => {
      if (result.failure) throw errorOf(result.failure);
      return fromLiteral(result) ?? (await transport.download(result.objectId ?? ""));
    }),
  );
}

/** One value as it is, and several as an array. */
export function printValues(values: Encoded[]): void {
  const texts = values.map(toJsonText).map(printableJson);
  console.log(texts.length === 1 ? texts[0] : `[${texts.join(",")}]`);
}
