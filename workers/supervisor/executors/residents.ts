import type { Attempt, Work } from "../work.js";

interface Resident {
  life: Attempt;
  /** Calls that came before the constructor had returned. */
  early: Work[];
  calls: number;
  idleSince: number;
}

export interface ResidentsListener {
  /** The work can go to the actor's executor. */
  deliver(work: Work, life: Attempt): void;
  /** The actor is not here. */
  giveBack(work: Work): void;
  /** The actor has been idle: for long enough to be unloaded if it is durable, or at all on a node that drains. */
  idle(life: Attempt): void;
}

const incarnation = (key: string, token: number) => `${key}:${token}`;

/** The actors that live on a node, and the calls on their way to them. */
export class Residents {
  private readonly residents = new Map<string, Resident>();
  private readonly sweeper: NodeJS.Timeout;
  private draining = false;

  constructor(
    private readonly idleMs: number,
    private readonly listener: ResidentsListener,
  ) {
    this.sweeper = setInterval(() => this.sweep(), Math.min(idleMs, 500)).unref();
  }

  /** From the moment of its claim: its first calls may come right behind it. */
  expect(life: Attempt): void {
    this.residents.set(this.keyOf(life), { life, early: [], calls: 0, idleSince: performance.now() });
  }

  constructed(life: Attempt): void {
    const resident = this.residents.get(this.keyOf(life));
    if (!resident) return;
    resident.idleSince = performance.now();
    for (const work of resident.early.splice(0)) if (!work.isOver) this.listener.deliver(work, life);
  }

  /** Passes on a batch of calls. */
  call(work: Work): void {
    const resident = this.hostOf(work);
    if (!resident || resident.life.reported) return this.listener.giveBack(work);
    resident.calls++;
    work.callsActor = true;
    if (resident.life.state === "waiting") this.listener.deliver(work, resident.life);
    else resident.early.push(work);
  }

  /** For any work that is over. */
  over(work: Work): void {
    const resident = work.callsActor ? this.hostOf(work) : undefined;
    if (resident && --resident.calls === 0) resident.idleSince = performance.now();
    if (!work.profile.actor) return;
    const key = this.keyOf(work.attempts[0] as Attempt);
    const early = this.residents.get(key)?.early ?? [];
    this.residents.delete(key);
    for (const calls of early) this.listener.giveBack(calls);
  }

  drain(): void {
    this.draining = true;
    this.sweep();
  }

  close(): void {
    clearInterval(this.sweeper);
  }

  private hostOf({ claim }: Work): Resident | undefined {
    return claim.actor && this.residents.get(incarnation(...claim.actor));
  }

  private keyOf(life: Attempt): string {
    return incarnation(life.key, life.work.claim.token);
  }

  private sweep(): void {
    for (const { life, calls, idleSince } of this.residents.values()) {
      if (calls > 0 || life.state !== "waiting" || life.reported) continue;
      const sleepy = life.profile.actor?.durable && performance.now() - idleSince >= this.idleMs;
      if (sleepy || this.draining) this.listener.idle(life);
    }
  }
}
