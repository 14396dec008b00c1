import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { nodes, ref } from "taskfleet";
import { slices } from "../../core/slices.js";
import { until } from "../harness/until.js";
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

/** Far longer than any fault lasts: if nothing at all has ended for this long, what is left is stuck. */
const STUCK_MS = 90_000;
const FAULTS_AT_ONCE = 4;
/** Keeps a slow machine from falling ever further behind. */
const ROUNDS_AT_ONCE = 16;

/** Runs workloads under faults, heals the cluster, and has a new client read every result again. */
export async function runChaos(cluster: Cluster, plan: Plan): Promise<{ history: History; faults: string[] }> {
  const { fleet, address } = cluster;
  const history: History = { calls: [], readings: [], starts: [] };
  const errors: unknown[] = [];
  const [rounds, strikes] = [new Set<Promise<unknown>>(), new Set<Promise<unknown>>()];
  const track = (open: Set<Promise<unknown>>, work: Promise<unknown>) => {
    const tracked = work.catch((error: unknown) => errors.push(error)).finally(() => open.delete(tracked));
    open.add(tracked);
  };

  // A client that has never had an answer gives up soon, taking the address to be wrong.
  const connect = () => {
    fleet.connect({ address });
    return until("a gateway answers", nodes, STUCK_MS);
  };

  let started = 0;
  let moving = true;
  const nextWorkload = cycle(Object.keys(WORKLOADS), new Dice(`${plan.seed}:workloads`));
  const play = async (kind: string) => {
    const round = new Round(`${kind}-${started++}`, plan.seed, fleet, history);
    await WORKLOADS[kind]!(round);
    await round.settled();
  };
  const startRound = async () => {
    if (rounds.size >= ROUNDS_AT_ONCE) moving = await whileMoving(Promise.race(rounds), history);
    if (moving) track(rounds, play(nextWorkload()));
  };

  const faults: string[] = [];
  const held = new Set<object>();
  const calledOff: string[] = [];
  const nextFault = cycle(Object.keys(FAULTS), new Dice(`${plan.seed}:faults`));
  const strike = async (name: string, dice: Dice) => {
    let victim: object | undefined;
    const take = <T extends object>(candidates: readonly T[]) => {
      victim = dice.pick(candidates.filter((candidate) => !held.has(candidate)));
      if (victim) held.add(victim);
      return victim as T | undefined;
    };
    await sleep(dice.below(plan.gapMs / 2));
    ((await FAULTS[name]!({ cluster, dice, take })) ? faults : calledOff).push(name);
    held.delete(victim!);
  };

  await connect();
  const isShort = () => faults.length < plan.faults || history.calls.length < plan.tasks;
  for (let step = 0; isShort() && moving && errors.length === 0; step++) {
    const begun = faults.length + strikes.size;
    if (begun < plan.faults && strikes.size < FAULTS_AT_ONCE) {
      const name = (step % 2 === 0 && calledOff.shift()) || nextFault();
      track(strikes, strike(name, new Dice(`${plan.seed}:${step}`)));
    }
    // In bursts, so that work is being submitted, run and read whenever a fault comes.
    await startRound();
    for (let burst = 1; burst <= 4; burst++) {
      const due = (plan.tasks * Math.min(plan.faults, begun + burst / 4)) / plan.faults;
      while (moving && history.calls.length < due) await startRound();
      await sleep(plan.gapMs / 4);
    }
  }
  await Promise.all(strikes);

  if (moving && (await whileMoving(Promise.all(rounds), history))) {
    await connect();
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
