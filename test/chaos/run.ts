import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ref } from "taskfleet";
import { slices } from "../../core/slices.js";
import type { Cluster } from "./cluster.js";
import { Dice } from "./dice.js";
import { FAULTS } from "./faults.js";
import type { History } from "./history.js";
import { Round, read } from "./round.js";
import { WORKLOADS } from "./workloads/index.js";

export interface Plan {
  /** Decides the graphs and the order of the faults. Timing is the machine's, so no two runs are quite the same. */
  seed: string;
  tasks: number;
  faults: number;
  /** The time between two faults. They overlap, since most last longer. */
  gapMs: number;
}

/** When the faults are over, a task is stuck if nothing at all has ended for this long. */
const STUCK_MS = 60_000;
const MOST_AT_ONCE = 4;

/** Runs workloads under faults, heals the cluster, and has a new client read every result again. */
export async function runChaos(cluster: Cluster, plan: Plan): Promise<{ history: History; faults: string[] }> {
  const { fleet, address } = cluster;
  const history: History = { calls: [], readings: [], starts: [] };
  const dice = new Dice(plan.seed);
  const rounds: Promise<unknown>[] = [];
  const errors: unknown[] = [];
  const nextWorkload = cycle(Object.keys(WORKLOADS), new Dice(`${plan.seed}:workloads`));
  const startRound = () => {
    const kind = nextWorkload();
    const round = new Round(`${kind}-${rounds.length}`, plan.seed, fleet, history);
    const run = async () => {
      await WORKLOADS[kind]!(round);
      await round.settled();
    };
    rounds.push(run().catch((error: unknown) => errors.push(error)));
  };

  const faults: string[] = [];
  const active = new Set<Promise<unknown>>();
  const held = new Set<object>();
  const calledOff: string[] = [];
  const nextFault = cycle(Object.keys(FAULTS), dice);
  const strike = async (name: string, dice: Dice) => {
    let victim: object | undefined;
    const take = <T extends object>(candidates: readonly T[]) => {
      victim = dice.pick(candidates.filter((candidate) => !held.has(candidate)));
      if (victim) held.add(victim);
      return victim as T | undefined;
    };
    ((await FAULTS[name]!({ cluster, dice, take })) ? faults : calledOff).push(name);
    held.delete(victim!);
  };

  fleet.connect({ address });
  for (let step = 0; faults.length < plan.faults && errors.length === 0; step++) {
    const begun = faults.length + active.size;
    if (begun < plan.faults && active.size < MOST_AT_ONCE) {
      const name = (step % 2 === 0 && calledOff.shift()) || nextFault();
      const fault = sleep(dice.below(plan.gapMs / 2))
        .then(() => strike(name, new Dice(`${plan.seed}:${step}`)))
        .catch((error: unknown) => errors.push(error))
        .finally(() => active.delete(fault));
      active.add(fault);
    }
    // In several bursts, so that work is being submitted, run and read whenever a fault comes.
    for (let burst = 1; burst <= 4; burst++) {
      const due = (plan.tasks * Math.min(plan.faults, begun + burst / 4)) / plan.faults;
      if (burst === 1) startRound();
      while (history.calls.length < due) startRound();
      await sleep(plan.gapMs / 4);
    }
  }
  await Promise.all(active);

  if (await whileMoving(Promise.all(rounds), history)) {
    fleet.connect({ address });
    for (const calls of slices(history.calls, 5000)) {
      const reread = Promise.all(calls.map(({ id, label }) => read(ref(id), label, history)));
      if (!(await whileMoving(reread, history))) errors.push(new Error("A result could not be read again."));
    }
  } else if (history.readings.length === history.calls.length) errors.push(new Error("A workload is stuck."));
  if (errors.length > 0) throw errors[0];
  if (existsSync(fleet.path("starts"))) history.starts = readFileSync(fleet.path("starts"), "utf8").split("\n");
  return { history, faults };
}

/** Gives each item once, in a random order, before any again. */
function cycle(items: readonly string[], dice: Dice): () => string {
  let left: string[] = [];
  return () => (left = left.length > 0 ? left : dice.shuffle(items)).pop()!;
}

/** Returns false if the history stops growing before the work is done. */
async function whileMoving(work: Promise<unknown>, { readings }: History): Promise<boolean> {
  for (let before = -1; readings.length > before; ) {
    before = readings.length;
    if (await Promise.race([work.then(() => true), sleep(STUCK_MS, false, { ref: false })])) return true;
  }
  return false;
}
