import type { BenchFleet } from "../fleet.js";

export interface Setting {
  fleet: BenchFleet;
  /** The folder for generated files. */
  inputs: string;
  scale: number;
  rounds: number;
}
