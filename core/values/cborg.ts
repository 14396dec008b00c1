import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type * as Cborg from "cborg";

let loaded: typeof Cborg | undefined;

/** The CBOR library, loaded at first use: that takes some 20 ms, and many programs only ever send JSON. */
export function cborg(): typeof Cborg {
  // The package exports itself to `import` only, so `require` is given the resolved file.
  loaded ??= createRequire(import.meta.url)(fileURLToPath(import.meta.resolve("cborg"))) as typeof Cborg;
  return loaded;
}
