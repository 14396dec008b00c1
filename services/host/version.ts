import { createRequire } from "node:module";

/** Of taskfleet. */
export const VERSION = (createRequire(import.meta.url)("taskfleet/package.json") as { version: string }).version;
