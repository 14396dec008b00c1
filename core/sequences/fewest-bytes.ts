import type { Analysis, Step, Version } from "./analysis.js";
import type { Costs } from "./costs.js";

/**
 * OPT_COMM. Level by level, gives each call the node that holds the most of its input bytes, and each node at most
 * ceil(n / nodeCount) of the level's n calls. A node holds what it wrote and what it has fetched for another call.
 */
export function mapByFewestBytes<V>({ steps, levels }: Analysis<V>, nodeCount: number, costs: Costs<V>): number[] {
  const nodeOfCall = steps.map(() => 0);
  const holders = new Map<Version<V>, Set<number>>();
  const kinship = depthFirstOrder(steps);

  const heldBytes = (call: number): Map<number, number> => {
    const byNode = new Map<number, number>();
    for (const version of steps[call]?.reads ?? []) {
      const bytes = costs.sizeBytes(version);
      for (const node of holders.get(version) ?? []) byNode.set(node, (byNode.get(node) ?? 0) + bytes);
    }
    return byNode;
  };

  for (const level of levels) {
    const quota = Math.ceil(level.length / nodeCount);
    const taken = new Map<number, number>();
    const hasRoom = (node: number) => (taken.get(node) ?? 0) < quota;
    let firstWithRoom = 0;
    // Those with the most to lose choose first. Among equals, calls that feed the same call come one after another,
    // and so fill the same node.
    const queue = level
      .map((call) => ({ call, stake: stakeOf(heldBytes(call)), kin: kinship[call] ?? 0 }))
      .sort((a, b) => b.stake - a.stake || a.kin - b.kin);

    for (const { call } of queue) {
      while (!hasRoom(firstWithRoom)) firstWithRoom++;
      let best = firstWithRoom;
      let most = 0;
      for (const [node, bytes] of heldBytes(call)) {
        if (bytes > most && hasRoom(node)) [best, most] = [node, bytes];
      }
      nodeOfCall[call] = best;
      taken.set(best, (taken.get(best) ?? 0) + 1);
      for (const version of [...(steps[call]?.reads ?? []), ...(steps[call]?.writes ?? [])]) {
        holders.set(version, (holders.get(version) ?? new Set<number>()).add(best));
      }
    }
  }
  return nodeOfCall;
}

/** How many more bytes move if a call gets its second choice. */
function stakeOf(heldBytes: ReadonlyMap<number, number>): number {
  const [first = 0, second = 0] = [...heldBytes.values()].sort((a, b) => b - a);
  return first - second;
}

/** Each call's place in a walk from the last calls back to the writers of their inputs. */
function depthFirstOrder<V>(steps: readonly Step<V>[]): Int32Array {
  const place = new Int32Array(steps.length).fill(-1);
  const stack = steps.map((_, call) => call);
  let remaining = steps.length;
  for (let call = stack.pop(); call !== undefined; call = stack.pop()) {
    if (place[call] !== -1) continue;
    place[call] = --remaining;
    for (const { writer } of steps[call]?.reads ?? []) if (writer !== undefined) stack.push(writer);
  }
  return place;
}
