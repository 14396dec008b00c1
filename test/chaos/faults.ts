import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import type { Cluster, Seat } from "./cluster.js";
import type { Dice } from "./dice.js";

/** How long a fault waits for its moment before it is called off. */
const AMBUSH_MS = 2500;

export interface Strike {
  cluster: Cluster;
  dice: Dice;
  /** Picks one that no other fault holds, and holds it until this fault is over. */
  take: <T extends object>(candidates: readonly T[]) => T | undefined;
}

/** Does harm, and repairs it as an operator would. Resolves with false if it found nothing to harm. */
type Fault = (strike: Strike) => Promise<boolean>;

type Role = "gateways" | "workers" | "servers";

const onSeat =
  (role: Role, harm: (seat: Seat, dice: Dice) => Promise<boolean | void>): Fault =>
  async ({ cluster, dice, take }) => {
    const seat = take(role === "servers" ? [...cluster.gateways, ...cluster.workers] : cluster[role]);
    return seat !== undefined && (await harm(seat, dice)) !== false;
  };

const replace = (signal: NodeJS.Signals) => async (seat: Seat) => {
  await seat.program.stop(signal);
  await seat.fill();
};

/** Half of all pauses outlast a lease. */
const pause = (dice: Dice) => sleep(dice.oneIn(2) ? 7000 + dice.below(2000) : 200 + dice.below(3000));

async function freeze({ program }: Seat, dice: Dice): Promise<void> {
  program.child.kill("SIGSTOP");
  await pause(dice);
  program.child.kill("SIGCONT");
}

const inTime = (moment: Promise<void>) => Promise.race([moment.then(() => true), sleep(AMBUSH_MS, false)]);

/** Returns false if it has ended by itself. */
function signalExecutor({ fleet }: Cluster, pid: number | undefined, signal: NodeJS.Signals): boolean {
  try {
    return pid !== undefined && fleet.executors().includes(pid) && process.kill(pid, signal);
  } catch {
    return false;
  }
}

/** Waits for tickets to stand in the outbox, and does something to the BullMQ job of each. */
const onTickets =
  (harm: (queue: Queue, ticket: string) => Promise<unknown>): Fault =>
  async ({ cluster: { fleet } }) => {
    for (const deadline = Date.now() + AMBUSH_MS; Date.now() < deadline; await sleep(5)) {
      let harmed = false;
      for (const [ticket, name] of Object.entries(await fleet.store.hgetall("tf:{default}:outbox"))) {
        if (name.startsWith("node-")) continue;
        const queue = new Queue(name, { connection: fleet.store, prefix: "tf:{default}:bull" });
        queue.on("error", () => {});
        if (await harm(queue, ticket).catch(() => false)) harmed = true;
        await queue.close();
      }
      if (harmed) return true;
    }
    return false;
  };

export const FAULTS: Record<string, Fault> = {
  "kill an executor": async ({ cluster, dice }) =>
    signalExecutor(cluster, dice.pick(cluster.fleet.executors()), "SIGKILL"),

  async "freeze an executor"({ cluster, dice }) {
    const pid = dice.pick(cluster.fleet.executors());
    if (!signalExecutor(cluster, pid, "SIGSTOP")) return false;
    await pause(dice);
    signalExecutor(cluster, pid, "SIGCONT");
    return true;
  },

  "kill a worker": onSeat("workers", replace("SIGKILL")),
  "freeze a worker": onSeat("workers", freeze),
  "drain a worker": onSeat("workers", replace("SIGTERM")),
  "kill a gateway": onSeat("gateways", replace("SIGKILL")),
  "freeze a gateway": onSeat("gateways", freeze),
  "drain a gateway": onSeat("gateways", replace("SIGTERM")),

  async "kill Redis"({ cluster: { fleet }, dice, take }) {
    if (!take([fleet])) return false;
    await fleet.killRedis();
    await sleep(dice.below(1500));
    await fleet.startRedis();
    return true;
  },

  async "freeze Redis"({ cluster: { fleet }, dice, take }) {
    if (!take([fleet])) return false;
    process.kill(fleet.redis.pid, "SIGSTOP");
    await pause(dice);
    process.kill(fleet.redis.pid, "SIGCONT");
    return true;
  },

  "cut a server off from Redis": onSeat("servers", async ({ uplink }, dice) => {
    uplink.partition();
    await pause(dice);
    uplink.heal();
  }),

  "lose Redis's reply to a submission": onSeat("servers", async ({ uplink }) => {
    return inTime(uplink.loseReplyTo(/submissions/)).finally(() => uplink.heal());
  }),

  "lose Redis's reply to a commit": onSeat("workers", async ({ uplink }) => {
    return inTime(uplink.loseReplyTo(/outcomes.{1,3}key/s)).finally(() => uplink.heal());
  }),

  "lose Redis's replies and notices": onSeat("servers", async ({ uplink }, dice) => {
    uplink.loseReplies();
    await sleep(100 + dice.below(1000));
    uplink.heal();
  }),

  "lose a gateway's replies": onSeat("gateways", async ({ door }, dice) => {
    door!.loseReplies();
    await sleep(300 + dice.below(1000));
    door!.heal();
  }),

  "crash between a script and its BullMQ add": onSeat("servers", async (seat) => {
    const caught = await inTime(seat.uplink.swallow(/:bull:.*batch/s));
    if (caught) await seat.program.stop("SIGKILL");
    seat.uplink.heal();
    if (caught) await seat.fill();
    return caught;
  }),

  "lose BullMQ jobs": onTickets((queue, ticket) => queue.remove(ticket)),

  "double BullMQ jobs": onTickets(async (queue, jobId) => {
    // BullMQ drops a job whose ID it still has, so the copy follows the original's end.
    for (const deadline = Date.now() + AMBUSH_MS; await queue.getJob(jobId); await sleep(5)) {
      if (Date.now() > deadline) return false;
    }
    return queue.add("batch", null, { jobId, removeOnComplete: true });
  }),
};
