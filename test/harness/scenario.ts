import { test } from "vitest";
import { ambient, type Scope } from "../../sdk/ambient.js";
import { Fleet, type FleetOptions } from "./fleet.js";

/** A test with a fleet of its own, run alongside its neighbours. Inside `body` the SDK talks to that fleet. */
export function scenario(title: string, options: FleetOptions, body: (fleet: Fleet) => Promise<void>): void {
  test.concurrent(title, { timeout: 180_000 }, async ({ onTestFinished }) => {
    const fleet = new Fleet(options);
    onTestFinished(() => fleet.stop(), 60_000);
    await fleet.start();
    const scope = {
      get client() {
        return fleet.client;
      },
    };
    await ambient.scopes.run(scope as Scope, body, fleet);
  });
}
