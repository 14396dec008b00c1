import { deepStrictEqual } from "node:assert";
import { get } from "taskfleet";
import type { BenchFleet, BenchFleetOptions } from "../fleet.js";
import { median } from "../measure.js";
import { range } from "../workloads.js";
import { echo } from "./tasks.js";

/** Figures, by what they are and their unit. */
export type Figures = Record<string, number>;

/** Starts a fleet for the probe, which is stopped after it. */
export type StartFleet = (options?: Omit<BenchFleetOptions, "entry">) => Promise<BenchFleet>;
export type Probe = (start: StartFleet) => Promise<Figures>;

export const MB = 2 ** 20;

/** Times the work once, and checks its result. */
export async function timeMs<T>(work: () => Promise<T>, expected: T): Promise<number> {
  const startedAt = performance.now();
  const result = await work();
  const tookMs = performance.now() - startedAt;
  deepStrictEqual(result, expected);
  return tookMs;
}

/** The median of three, after a warm-up. */
export async function typicalMs<T>(work: () => Promise<T>, expected: T): Promise<number> {
  const times: number[] = [];
  for (const _ of range(4)) times.push(await timeMs(work, expected));
  return median(times.slice(1));
}

export async function perSecond<T>(amount: number, work: () => Promise<T>, expected: T): Promise<number> {
  return (amount * 1000) / (await typicalMs(work, expected));
}

/** The benchmark's first row, for comparison on the same fleet. */
export function independentRate(): Promise<number> {
  return perSecond(20_000, () => get(range(20_000).map((n) => echo.remote(n))), range(20_000));
}
