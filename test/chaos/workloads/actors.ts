import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { actor } from "taskfleet";
import type { Workload } from "../round.js";
import { digestOf, type Stamp, stamp } from "../stamp.js";

class Chain {
  last: Stamp[] = [];

  /** Each value has the one before as its input, so a call that is lost, repeated or out of order shows in all after it. */
  async extend(label: string, ms: number) {
    if (ms > 0) await sleep(ms);
    this.last = [stamp(label, this.last)];
    return this.last[0]!;
  }

  async visit(label: string, starts: string, ms: number) {
    appendFileSync(starts, `${label}\n`);
    await sleep(ms);
    return stamp(label);
  }
}

const Chains = actor("chain", { detached: true, maxRestarts: -1 }, Chain);

/** A durable actor applies each call exactly once, in order. */
export const durableActor: Workload = async (round) => {
  const chain = await Chains.options({ durable: true }).create();
  let last: { digest: string }[] = [];
  for (let count = 0; count < 100; count++) {
    const label = round.label();
    const digest = digestOf(label, last);
    round.expect(chain.extend.remote(label, round.dice.oneIn(8) ? round.dice.below(200) : 0), { label, digest });
    last = [{ digest }];
  }
  await round.settled();
  await chain.kill();
};

/** A call to an actor that is not durable runs at most once, and fails if the actor dies under it. */
export const plainActor: Workload = async (round) => {
  const chain = await Chains.create();
  for (let count = 0; count < 20; count++) {
    const label = round.label();
    const ref = chain.visit.remote(label, round.fleet.path("starts"), round.dice.below(100));
    round.expect(ref, { label, digest: digestOf(label, []), mayFail: ["ACTOR_DIED"], atMostOnce: true });
  }
  await round.settled();
  await chain.kill();
};
