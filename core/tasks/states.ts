import type { TaskState } from "../../proto/gen/index.js";

export const STATE = { WAITING: 1, SCHEDULED: 2, RUNNING: 4, DONE: 8, FAILED: 16, CANCELLED: 32 } as const;

export const ALL_STATES = Object.values(STATE).reduce<number>((mask, bit) => mask | bit, 0);

export type StateName = keyof typeof STATE;
export type StateBit = (typeof STATE)[StateName];

const { WAITING, SCHEDULED, RUNNING, DONE, FAILED, CANCELLED } = STATE;

/** For each state, the mask of states that may follow it. The store's scripts enforce this table. */
export const LEGAL_MOVES: Record<StateName, number> = {
  // To RUNNING when a limit lets it through or it runs ahead in a batch; to DONE when the Ref it returned resolves.
  WAITING: SCHEDULED | RUNNING | DONE | FAILED | CANCELLED,
  SCHEDULED: WAITING | RUNNING | FAILED | CANCELLED,
  RUNNING: WAITING | SCHEDULED | DONE | FAILED | CANCELLED,
  DONE: 0,
  // Only when somebody asks for a retry.
  FAILED: WAITING,
  CANCELLED: WAITING,
};

/** What a task that has not ended is waiting for. */
export const WAIT = {
  NOTHING: 0,
  ARGUMENTS: 1,
  TIME: 2,
  /** In a lane of the ready set. */
  TURN: 3,
  RETURNED_REF: 4,
  /** Another task is computing the same cached result. */
  CACHE: 5,
  /** For a gateway to choose its node. */
  ROUTE: 6,
  /** A call, behind an earlier one of its caller that lacks an argument. */
  ORDER: 10,
  /** A durable actor that is unloaded until its next call. */
  ASLEEP: 11,
} as const;

export type WaitKind = (typeof WAIT)[keyof typeof WAIT];

const NAME_OF_BIT = Object.fromEntries(Object.entries(STATE).map(([name, bit]) => [bit, name])) as Record<
  StateBit,
  StateName
>;

export function stateName(bit: StateBit): StateName {
  return NAME_OF_BIT[bit];
}

export function protoState(bit: StateBit): TaskState {
  return `TASK_STATE_${stateName(bit)}`;
}

export function hasEnded(bit: StateBit): boolean {
  return bit >= DONE;
}
