import { chooseExecutor, executorBounds } from "../../../core/scheduling/executor-choice.js";
import { UNIT } from "../../../core/scheduling/resources.js";
import type { WorkerOptions } from "../options.js";
import type { Work } from "../work.js";
import { type ExecutorListener, ExecutorProcess, type Launch } from "./process.js";

/** A node's executors. They start on demand, and stop when idle or grown too large. */
export class ExecutorPool {
  readonly executors = new Set<ExecutorProcess>();
  private readonly bounds: { soft: number; hard: number };
  private readonly reaper: NodeJS.Timeout;

  constructor(
    private readonly options: WorkerOptions,
    private readonly scratch: string,
    private readonly prepare: (work: Work) => Promise<Launch>,
    private readonly listener: ExecutorListener,
  ) {
    this.bounds = executorBounds((options.total.cpu ?? 0) / UNIT);
    this.reaper = setInterval(() => this.stopIdle(options.executorIdleMs), Math.min(options.executorIdleMs, 1000));
  }

  /** Gives the work an executor, which may not have loaded yet. */
  place(work: Work, executor = work.profile.actor ? this.houseActor(work) : this.choose(work)): ExecutorProcess {
    executor.works.add(work);
    work.executor = executor;
    return executor;
  }

  private choose(work: Work): ExecutorProcess {
    const loads = [...this.executors].filter((one) => one.pool === work.pool && !one.retired).map(loadOf);
    const wish = { cpu: work.demand.cpu ?? 0, isolated: work.isolated };
    return chooseExecutor(wish, loads, this.bounds)?.executor ?? this.start(work);
  }

  /** An actor's executor takes no tasks, and ends with its last actor. */
  private houseActor(work: Work): ExecutorProcess {
    const { profile } = work;
    const ofPool = [...this.executors].filter((one) => one.pool === work.pool && one.killedFor === undefined);
    const shared = ofPool.filter((one) => one.isShared).sort((a, b) => a.works.size - b.works.size);
    if (profile.actor?.shares && shared[0] && shared.length >= this.bounds.soft) return shared[0];
    const executor = ofPool.find((one) => !one.retired && one.works.size === 0) ?? this.start(work);
    executor.retired = true;
    executor.isShared = profile.actor?.shares ?? false;
    return executor;
  }

  /** For work that is over. */
  release(work: Work, executor: ExecutorProcess): void {
    executor.works.delete(work);
    executor.idleSince = performance.now();
    if (executor.works.size > 0) return;
    if (executor.retired) executor.kill("it was retired");
    else executor.trimJournal();
  }

  weigh(executor: ExecutorProcess, rssBytes: number): void {
    if (rssBytes <= this.options.executorBytes) return;
    executor.retired = true;
    if (executor.works.size === 0) executor.kill("it had grown too large");
  }

  close(reason: string): void {
    clearInterval(this.reaper);
    for (const executor of this.executors) executor.kill(reason);
  }

  private start(work: Work): ExecutorProcess {
    // Idle executors of other deployments make way.
    if (this.executors.size >= this.bounds.hard) this.stopIdle(0);
    const executor = new ExecutorProcess(work.pool, this.scratch, this.prepare(work), this.listener);
    this.executors.add(executor);
    return executor;
  }

  private stopIdle(idleMs: number): void {
    for (const executor of this.executors) {
      if (executor.works.size === 0 && performance.now() - executor.idleSince >= idleMs) executor.kill("it was idle");
    }
  }
}

function loadOf(executor: ExecutorProcess) {
  const load = { executor, cpu: 0, waiting: 0, isolated: false, idleSince: executor.idleSince };
  for (const work of executor.works) {
    if (work.active > 0) load.cpu += work.demand.cpu ?? 1;
    load.waiting += work.waiting;
    load.isolated ||= work.isolated;
  }
  return load;
}
