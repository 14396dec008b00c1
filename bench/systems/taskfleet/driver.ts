// taskfleet as `dev` runs it: default settings, durability on, two CPUs.
import { serve } from "../serve.js";
import { startDev } from "./dev.js";

const dev = startDev(String(process.argv[2]));

// The SDK loads while the fleet starts, as it would in a second terminal.
const [{ connect }, { REPEATS }] = await Promise.all([import("taskfleet"), import("./repeats.js")]);
const connection = connect({ address: await dev.address });
await serve(REPEATS);

await connection.close();
await dev.stop();
