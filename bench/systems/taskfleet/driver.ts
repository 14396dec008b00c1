// taskfleet as `dev` runs it: default settings, durability on, two CPUs.
import { startFleet } from "taskfleet/testing";
import { serve } from "../serve.js";

// The SDK loads while the fleet starts, as it would in a second terminal.
const [fleet, { REPEATS }] = await Promise.all([
  startFleet(new URL("tasks.js", import.meta.url), { flags: ["--data", String(process.argv[2])] }),
  import("./repeats.js"),
]);
await serve(REPEATS);
await fleet.stop();
