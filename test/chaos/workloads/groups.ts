import { placementGroup } from "taskfleet";
import type { Workload } from "../round.js";
import { digestOf } from "../stamp.js";
import { slow } from "./graph.js";

const share = { cpu: 0.25 };

/** Tasks in a placement group, whose bundles must find new nodes when theirs die. */
export const grouped: Workload = async (round) => {
  const strategy = round.dice.pick(["PACK", "SPREAD", "STRICT_SPREAD"] as const);
  const group = await placementGroup([share, share], { strategy, detached: true });
  for (let count = 0; count < 10; count++) {
    const label = round.label();
    const member = slow.options({ group, bundle: count % 2, resources: share });
    round.expect(member.remote(label, [], round.dice.below(150)), { label, digest: digestOf(label, []) });
  }
  await round.settled();
  await group.remove();
};
