import { fileURLToPath } from "node:url";
import { findRedis } from "../../services/host/embedded-redis/locate.js";
import { preparePython } from "./python/prepare.js";

export type DriverCommand = [string, ...string[]];
export type Prepared = { command: DriverCommand } | { skip: string };

export interface System {
  name: string;
  /** Does whatever must not be timed, and gives the command of its driver or the reason that it cannot run here. */
  prepare(): Promise<Prepared>;
}

function onRedis(name: string): System {
  return {
    name,
    async prepare() {
      await findRedis(console.error);
      return { command: [process.execPath, fileURLToPath(new URL(`./${name}/driver.js`, import.meta.url))] };
    },
  };
}

export const SYSTEMS: readonly System[] = [
  onRedis("taskfleet"),
  onRedis("bullmq"),
  { name: "ray", prepare: () => preparePython("ray", "ray-core") },
  { name: "dask", prepare: () => preparePython("dask", "dask") },
];
