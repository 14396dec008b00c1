import { fits, minus, type Resources } from "./resources.js";

/** A task, or a batch of quick ones that run in turn, as a local scheduler sees it. */
export interface LocalTask {
  readonly function: string;
  /** In units of 1/10,000; `memory` in bytes. */
  readonly demand: Resources;
  /**
   * The large objects that must be on the node before it can start. For a task that was only just submitted: all the
   * objects that it takes, of which those that are small or unfinished do not count as local.
   */
  readonly objects: readonly string[];
}

export interface NodeView {
  /** What is not held by running tasks. */
  readonly free: Resources;
  isLocal(object: string): boolean;
}

export type NodeEvent =
  /** A task on this node submitted these. Answer `keep` for those to run here; the others go to the global scheduler. */
  | { kind: "task-submitted"; tasks: readonly LocalTask[] }
  | { kind: "task-assigned"; task: LocalTask }
  | { kind: "object-available"; object: string }
  /** An executor has finished or begun to wait, so more is free. */
  | { kind: "worker-available" };

export type Effect =
  | { kind: "keep"; task: LocalTask }
  | { kind: "fetch"; object: string }
  /** The supervisor runs it on the executor most recently idle. It must fit in what is free. */
  | { kind: "start"; task: LocalTask };

/** A node's scheduling decisions: a state machine with no I/O. */
export interface LocalPolicy {
  /** Applies one event and returns what the supervisor must now do. */
  step(event: NodeEvent, node: NodeView): Effect[];
  /** Forgets an assigned task that has not started: it was cancelled, or is going back to its queue. */
  withdraw(task: LocalTask): void;
}

interface Entry {
  task: LocalTask;
  arrival: number;
  missing: number;
}

/** How many runnable tasks that do not fit one event looks past. */
const LOOK_PAST = 32;

/** Earliest first, passing over tasks that wait for an object. */
export class DefaultPolicy implements LocalPolicy {
  private arrivals = 0;
  private readonly entries = new Map<LocalTask, Entry>();
  private readonly waiters = new Map<string, Set<Entry>>();
  /** In order of arrival. */
  private readonly runnable: Entry[] = [];

  step(event: NodeEvent, node: NodeView): Effect[] {
    switch (event.kind) {
      case "task-submitted":
        return this.keepWhatFits(event.tasks, node);
      case "task-assigned":
        return [...this.admit(event.task, node), ...this.startEarliest(node)];
      case "object-available":
        for (const entry of this.waiters.get(event.object) ?? []) if (--entry.missing === 0) this.makeRunnable(entry);
        this.waiters.delete(event.object);
        return this.startEarliest(node);
      case "worker-available":
        return this.startEarliest(node);
    }
  }

  withdraw(task: LocalTask): void {
    const entry = this.entries.get(task);
    if (!entry) return;
    this.entries.delete(task);
    if (entry.missing === 0) this.runnable.splice(this.runnable.indexOf(entry), 1);
    for (const object of task.objects) {
      const waiters = this.waiters.get(object);
      if (waiters?.delete(entry) && waiters.size === 0) this.waiters.delete(object);
    }
  }

  private keepWhatFits(tasks: readonly LocalTask[], node: NodeView): Effect[] {
    const effects: Effect[] = [];
    let free = this.runnable.reduce((left, { task }) => minus(left, task.demand), node.free);
    for (const task of tasks) {
      if (!fits(task.demand, free) || !task.objects.every((object) => node.isLocal(object))) continue;
      free = minus(free, task.demand);
      effects.push({ kind: "keep", task });
    }
    return effects;
  }

  private admit(task: LocalTask, node: NodeView): Effect[] {
    const entry = { task, arrival: this.arrivals++, missing: 0 };
    const effects: Effect[] = [];
    this.entries.set(task, entry);
    for (const object of new Set(task.objects)) {
      if (node.isLocal(object)) continue;
      entry.missing++;
      if (!this.waiters.has(object)) effects.push({ kind: "fetch", object });
      this.waiters.set(object, (this.waiters.get(object) ?? new Set<Entry>()).add(entry));
    }
    if (entry.missing === 0) this.makeRunnable(entry);
    return effects;
  }

  private makeRunnable(entry: Entry): void {
    this.runnable.splice(this.runnable.findLastIndex((other) => other.arrival < entry.arrival) + 1, 0, entry);
  }

  private startEarliest(node: NodeView): Effect[] {
    const effects: Effect[] = [];
    let { free } = node;
    for (let at = 0; at < this.runnable.length && at < LOOK_PAST; ) {
      const { task } = this.runnable[at] as Entry;
      if (fits(task.demand, free)) {
        this.runnable.splice(at, 1);
        this.entries.delete(task);
        effects.push({ kind: "start", task });
      } else at++;
      // What an earlier task is waiting for is not given to a later one, so small requests cannot starve a large one.
      free = minus(free, task.demand);
    }
    return effects;
  }
}
