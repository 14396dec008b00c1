import type { FleetError, Ref } from "taskfleet";
import type { Fleet } from "../harness/fleet.js";
import { Dice } from "./dice.js";
import type { Call, History } from "./history.js";
import type { Stamp } from "./stamp.js";

/** Submits some tasks, and says of each how it may end. It may await what it needs, and must clean up what it creates. */
export type Workload = (round: Round) => void | Promise<void>;

/** One run of a workload. */
export class Round {
  readonly dice: Dice;
  private readonly reads: Promise<void>[] = [];
  private labels = 0;

  constructor(
    readonly name: string,
    seed: string,
    readonly fleet: Fleet,
    private readonly history: History,
  ) {
    this.dice = new Dice(`${seed}:${name}`);
  }

  /** A name that no other task of the run has. */
  label(): string {
    return `${this.name}.${this.labels++}`;
  }

  /** Records the call, and reads its result. */
  expect(ref: Ref<Stamp>, call: Omit<Call, "id">): void {
    this.history.calls.push({ ...call, id: ref.id });
    this.reads.push(read(ref, call.label, this.history));
  }

  /** Resolves when all that was expected so far has been read. */
  async settled(): Promise<void> {
    await Promise.all(this.reads);
  }
}

export async function read(ref: Ref<Stamp>, label: string, { readings }: History): Promise<void> {
  await ref.get().then(
    (value) => readings.push({ label, value: { ...value, padding: undefined } }),
    ({ reason, message }: FleetError) => readings.push({ label, reason, message }),
  );
}
