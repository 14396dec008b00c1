import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { chooseExecutor } from "../../../core/scheduling/executor-choice.js";
import { GuardedPolicy } from "../../../core/scheduling/guarded-policy.js";
import { DefaultPolicy, type LocalPolicy, type LocalTask } from "../../../core/scheduling/local-policy.js";
import { minus, plus, type Resources, UNIT } from "../../../core/scheduling/resources.js";
import { attainable, condense } from "../../../core/scheduling/starvation.js";

const task = (name: string, cpu = 1, ...objects: string[]): LocalTask => ({ function: name, demand: { cpu }, objects });

/** A node that does what its policy says. Each event returns the effects, in short. */
function nodeWith(cpu: number, policy: LocalPolicy = new DefaultPolicy()) {
  const local = new Set<string>();
  const step = (event) =>
    policy.step(event, node).map((effect) => {
      if (effect.kind === "fetch") {
        node.fetching.push(effect.object);
        return `fetch ${effect.object}`;
      }
      if (effect.kind === "start") {
        expect(effect.task.objects.every((object) => local.has(object))).toBe(true);
        node.free = minus(node.free, effect.task.demand);
        expect(node.free.cpu).toBeGreaterThanOrEqual(0);
        node.running.push(effect.task);
      }
      return `${effect.kind} ${effect.task.function}`;
    });
  const node = {
    free: { cpu } as Resources,
    running: [] as LocalTask[],
    fetching: [] as string[],
    isLocal: (object: string) => local.has(object),
    submit: (...tasks: LocalTask[]) => step({ kind: "task-submitted", tasks }),
    assign: (one: LocalTask) => step({ kind: "task-assigned", task: one }),
    arrive: (object: string) => {
      local.add(object);
      return step({ kind: "object-available", object });
    },
    finish: () => {
      node.free = plus(node.free, node.running.shift()?.demand ?? {});
      return step({ kind: "worker-available" });
    },
  };
  return node;
}

describe("the default policy", () => {
  test("keeps a submitted task if its arguments are local and there is room, and spills the others", () => {
    const node = nodeWith(2);
    node.arrive("here");
    expect(node.submit(task("a", 1, "far"), task("b", 1, "here"), task("c", 2), task("d"), task("e"))).toEqual([
      "keep b",
      "keep d",
    ]);
  });

  test("fetches an object once for all who need it, and starts the earliest that it makes runnable", () => {
    const node = nodeWith(2);
    const tasks = [task("a", 1, "x", "y", "x"), task("b", 1, "x"), task("c", 1, "x"), task("d", 1, "x")];
    expect(tasks.flatMap(node.assign)).toEqual(["fetch x", "fetch y"]);
    expect(node.arrive("x")).toEqual(["start b", "start c"]);
    expect(node.arrive("y")).toEqual([]);
    expect([node.finish(), node.finish(), node.finish()]).toEqual([["start a"], ["start d"], []]);
  });

  test("passes over a task that lacks an object, and forgets one that is withdrawn", () => {
    const policy = new DefaultPolicy();
    const node = nodeWith(1, policy);
    const [blocked, queued] = [task("blocked", 1, "x"), task("queued")];
    expect([blocked, task("free"), queued].flatMap(node.assign)).toEqual(["fetch x", "start free"]);
    for (const one of [blocked, queued]) policy.withdraw(one);
    expect([...node.finish(), ...node.arrive("x")]).toEqual([]);
  });

  test("does not give a small task what an earlier large one is waiting for", () => {
    const node = nodeWith(2);
    expect([task("first"), task("large", 2), task("small")].flatMap(node.assign)).toEqual(["start first"]);
    expect([node.finish(), node.finish()]).toEqual([["start large"], ["start small"]]);
  });
});

const FAULTS: Record<string, (effects, event) => unknown> = {
  none: (effects) => effects,
  throws: () => JSON.parse("{"),
  "is async": () => Promise.reject(new Error("late")),
  "answers rubbish": () => [null],
  "starts a stranger": () => [{ kind: "start", task: task("stranger") }],
  "starts twice": (effects) => [...effects, ...effects],
  "starts too early": (effects, event) => (event.task ? [{ kind: "start", task: event.task }] : effects),
  "forgets its answer": () => [],
  "spoils the task": (effects, event) =>
    event.task ? Object.assign(event.task.demand, { cpu: -1 }) && effects : effects,
};

test("whatever a user's policy does, every task starts once, with its objects and within the node's resources", () => {
  const tasks = fc.array(fc.tuple(fc.integer({ min: 1, max: 4 }), fc.subarray(["x", "y", "z"]), fc.nat(3)), {
    maxLength: 30,
  });
  const property = fc.property(tasks, fc.constantFrom(...Object.keys(FAULTS)), fc.nat(20), (list, fault, from) => {
    let events = 0;
    const inner = new DefaultPolicy();
    const step = (event, view) => FAULTS[events++ < from ? "none" : fault]!(inner.step(event, view), event) as never;
    const faults: string[] = [];
    const guard = new GuardedPolicy(
      () => ({ step, withdraw() {} }),
      (why) => faults.push(why),
    );
    const node = nodeWith(4, guard);
    const effects: string[] = [];
    const arrive = () => node.fetching.splice(0, 1).flatMap(node.arrive);
    for (const [at, [cpu, objects, next]] of list.entries()) {
      effects.push(...node.assign(task(String(at), cpu, ...objects)));
      effects.push(...([arrive, node.finish][next]?.() ?? []));
    }
    const runDry = () => {
      while (node.running.length + node.fetching.length > 0) effects.push(...arrive(), ...node.finish());
    };
    runDry();
    if (fault === "none") expect(faults).toEqual([]);
    else {
      guard.stalled();
      effects.push(...node.finish());
      runDry();
    }
    expect(effects.filter((one) => one.startsWith("start")).sort()).toEqual(list.map((_, at) => `start ${at}`).sort());
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
});

describe("the choice of an executor", () => {
  const executor = (name: string, more = {}) => ({ name, cpu: 0, waiting: 0, isolated: false, idleSince: 0, ...more });
  const choose = (wish, ...executors) =>
    chooseExecutor({ cpu: UNIT, isolated: false, ...wish }, executors, { soft: 3, hard: 4 })?.name ?? "a new one";

  test("a task takes the executor most recently idle", () => {
    expect(choose({}, executor("old", { idleSince: 1 }), executor("recent", { idleSince: 2 }))).toBe("recent");
    expect(choose({}, executor("busy", { cpu: UNIT }))).toBe("a new one");
  });

  test("fractions share an executor up to one CPU, unless one must be alone", () => {
    const half = executor("half", { cpu: UNIT / 2 });
    expect(choose({ cpu: UNIT / 2 }, executor("idle"), half)).toBe("half");
    expect(choose({ cpu: UNIT / 2 + 1 }, half)).toBe("a new one");
    expect(choose({ cpu: 1, isolated: true }, half)).toBe("a new one");
    expect(choose({ cpu: 1 }, { ...half, isolated: true })).toBe("a new one");
  });

  test("executors whose tasks wait are shared only once there are many", () => {
    const waiting = [3, 1, 2].map((count) => executor(`waits ${count}`, { waiting: count }));
    expect(choose({}, ...waiting.slice(1))).toBe("a new one");
    expect(choose({}, ...waiting)).toBe("waits 1");
  });
});

test("a node expects back only what has been held for less than half of the wait", () => {
  const holdings = condense([
    [100, { cpu: 1 }],
    [120, { cpu: 1 }],
    [3000, { cpu: 1 }],
  ]);
  expect(holdings).toHaveLength(2);
  expect([1000, 5000, 10_000].map((waitedMs) => attainable({ cpu: 4 }, holdings, waitedMs).cpu)).toEqual([3, 3, 4]);
});
