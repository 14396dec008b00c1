import { createRequire } from "node:module";

export const { version: VERSION, description: DESCRIPTION } = createRequire(import.meta.url)(
  "taskfleet/package.json",
) as { version: string; description: string };
