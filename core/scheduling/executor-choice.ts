import { UNIT } from "./resources.js";

/** What matters about an executor when work is looking for one. */
export interface ExecutorLoad {
  /** CPU units held by tasks that are running on it. */
  cpu: number;
  /** Tasks on it that wait for other tasks. They hold no CPU, but cannot go on while another task hogs the thread. */
  waiting: number;
  /** It has a task that should not share a process: one that may run only once, or is suspected of a crash. */
  isolated: boolean;
  idleSince: number;
}

export interface ExecutorWish {
  cpu: number;
  isolated: boolean;
}

/** Up to `soft` executors, tasks that wait get processes to themselves; beyond `hard` none is started. */
export function executorBounds(cpus: number): { soft: number; hard: number } {
  return { soft: 2 * Math.ceil(cpus), hard: 4 * Math.ceil(cpus) + 16 };
}

/** Picks one of the executors that can run the work, or nothing if a new one should be started. */
export function chooseExecutor<Executor extends ExecutorLoad>(
  wish: ExecutorWish,
  executors: readonly Executor[],
  bounds: { soft: number; hard: number },
): Executor | undefined {
  const best = (suits: (executor: Executor) => boolean, cost: (executor: Executor) => number) =>
    executors.filter(suits).sort((a, b) => cost(a) - cost(b))[0];
  const mostRecent = (executor: Executor) => -executor.idleSince;
  const isEmpty = (executor: Executor) => executor.cpu === 0 && executor.waiting === 0;
  const hasRoom = (executor: Executor) =>
    !wish.isolated && !executor.isolated && (executor.cpu === 0 || executor.cpu + wish.cpu <= UNIT);

  const sharing = wish.cpu < UNIT ? best((one) => one.cpu > 0 && hasRoom(one), mostRecent) : undefined;
  const chosen = sharing ?? best(isEmpty, mostRecent);
  if (chosen || executors.length < bounds.soft) return chosen;
  const withWaiting = best(hasRoom, (one) => one.waiting);
  if (withWaiting || executors.length < bounds.hard) return withWaiting;
  return best(
    () => true,
    (one) => one.cpu + (one.isolated ? 1e9 : 0),
  );
}
