import { messageOf, quote } from "../errors.js";
import {
  DefaultPolicy,
  type Effect,
  type LocalPolicy,
  type LocalTask,
  type NodeEvent,
  type NodeView,
} from "./local-policy.js";
import { fits, minus } from "./resources.js";

/**
 * Runs a user's policy. It sees only copies, and each of its answers is checked. At its first fault the default policy
 * takes over, with every task that has not started.
 */
export class GuardedPolicy implements LocalPolicy {
  private policy: LocalPolicy | undefined;
  private fallback: DefaultPolicy | undefined;
  /** Why the policy is to be replaced at the next event. */
  private fault: string | undefined;
  /** The assigned tasks that have not started, with their copies. */
  private readonly pending = new Map<LocalTask, LocalTask>();
  private readonly originals = new WeakMap<LocalTask, LocalTask>();

  constructor(
    private readonly create: () => LocalPolicy,
    private readonly onFault: (why: string) => void,
  ) {}

  step(event: NodeEvent, node: NodeView): Effect[] {
    if (this.fallback) return this.fallback.step(event, node);
    const shown = this.show(event);
    try {
      if (this.fault === undefined) return this.ask(shown, node);
    } catch (error) {
      this.fault = `at the event ${event.kind}: ${messageOf(error)}`;
    }
    this.onFault(this.fault);
    const fallback = new DefaultPolicy();
    this.fallback = fallback;
    let { free } = node;
    const effects = [...this.pending.keys()].flatMap((task) => {
      const some = fallback.step({ kind: "task-assigned", task }, { free, isLocal: (object) => node.isLocal(object) });
      for (const effect of some) if (effect.kind === "start") free = minus(free, effect.task.demand);
      return some;
    });
    this.pending.clear();
    return effects;
  }

  withdraw(task: LocalTask): void {
    if (this.fallback) return this.fallback.withdraw(task);
    const copy = this.pending.get(task);
    this.pending.delete(task);
    try {
      if (copy) this.policy?.withdraw(copy);
    } catch (error) {
      this.fault ??= `in withdraw: ${messageOf(error)}`;
    }
  }

  /** The node is idle and could run a task that the policy holds, and no event will come to change that. */
  stalled(): void {
    this.fault ??= "it left a task unstarted on an idle node";
  }

  private show(event: NodeEvent): NodeEvent {
    if (event.kind === "task-submitted") return { ...event, tasks: event.tasks.map((task) => this.copy(task)) };
    if (event.kind !== "task-assigned") return event;
    const task = this.copy(event.task);
    this.pending.set(event.task, task);
    return { ...event, task };
  }

  private copy(task: LocalTask): LocalTask {
    const copy = { function: task.function, demand: { ...task.demand }, objects: [...task.objects] };
    this.originals.set(copy, task);
    return copy;
  }

  private ask(event: NodeEvent, node: NodeView): Effect[] {
    this.policy ??= this.create();
    const answer: unknown = this.policy.step(event, { free: { ...node.free }, isLocal: (id) => node.isLocal(id) });
    // Its rejection would otherwise end the process.
    if (answer instanceof Promise) answer.catch(() => {});
    if (!Array.isArray(answer)) throw new Error("step must return an array of effects, and cannot be async");
    const started = new Set<LocalTask>();
    let { free } = node;
    const effects = (answer as Effect[]).map((effect): Effect => {
      const submitted = event.kind === "task-submitted";
      if (effect?.kind === "fetch" && !submitted) return { kind: "fetch", object: String(effect.object) };
      if (effect?.kind !== (submitted ? "keep" : "start")) {
        throw new Error(`${quote(String(effect?.kind))} is not an effect of this event`);
      }
      const task = this.originals.get(effect.task);
      if (!task) throw new Error(`it answered ${effect.kind} for something that is not a task that it was shown`);
      if (effect.kind === "keep") return { kind: "keep", task };
      if (!this.pending.has(task) || started.has(task)) throw new Error("it started a task that is not waiting");
      if (!fits(task.demand, free)) throw new Error("it started a task that does not fit");
      if (!task.objects.every((id) => node.isLocal(id))) throw new Error("it started a task that lacks an object");
      free = minus(free, task.demand);
      started.add(task);
      return { kind: "start", task };
    });
    for (const task of started) this.pending.delete(task);
    return effects;
  }
}
