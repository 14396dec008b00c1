import { invalid, messageOf } from "../errors.js";
import { type Resources, toAmounts, toUnits } from "../scheduling/resources.js";
import { formatSize, parseSize, type Size } from "../units.js";

/** Resources as users write them. Any other name is a resource that workers declare, such as `gpu`. */
export interface Demand {
  cpu?: number;
  memory?: Size;
  disk?: Size;
  [name: string]: Size | undefined;
}

/** Amounts by name: `memory` and `disk` in bytes. */
export type Amounts = Readonly<Record<string, number>>;

/** Converts to the scheduler's exact units, in which `disk`, like `memory`, is bytes. */
export function toResources({ memory, disk, ...counted }: Demand, owner: string): Resources {
  try {
    const given = Object.entries(counted).filter(([, amount]) => amount !== undefined);
    return {
      ...toUnits(Object.fromEntries(given) as Amounts),
      ...(memory === undefined ? {} : { memory: parseSize(memory, "memory") }),
      ...(disk === undefined ? {} : { disk: parseSize(disk, "disk") }),
    };
  } catch (error) {
    throw invalid(`${owner}: ${messageOf(error)}`);
  }
}

export function amountsOf({ disk, ...rest }: Resources): Amounts {
  return disk === undefined ? toAmounts(rest) : { ...toAmounts(rest), disk };
}

/** For people: `cpu 2, memory 512MB`. */
export function describeAmounts(amounts: Amounts): string {
  return Object.entries(amounts)
    .map(([name, amount]) => `${name} ${name === "memory" || name === "disk" ? formatSize(amount) : amount}`)
    .join(", ");
}
