import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Family } from "../../../core/dataflow/family.js";
import { TimeWindows, watermarkOf } from "../../../core/dataflow/time-windows.js";
import { groupBy, newStore, run, unordered } from "./in-process.js";

const STREAM = { mode: "STREAMING", epochInterval: 0 };
const upTo = (max) => fc.integer({ min: 1, max });
const valuesOf = ({ value }) => value.map(([, message]) => message);

test("a family's version is the lowest epoch that all have committed, and only rises", () => {
  const family = new Family(3);
  for (const [member, epoch] of [3, 3, 2].entries()) family.commit(member, epoch);
  expect(family.version).toBe(2);
  family.commit(2, 1);
  expect(family.version).toBe(2);
  family.commit(2, 4);
  expect(family.version).toBe(3);
});

describe("windows", () => {
  test.each([
    [{ count: 5, slide: 2 }, 8, ["01", "0123", "12345", "34567"]],
    [{ count: 3 }, 6, ["012", "345"]],
  ])("by count %o", async (window, messages, expected) => {
    for (const epochSize of [1, 3, 100]) {
      const options = { ...STREAM, parallelism: 1, epochSize };
      const fired = await run(options, (flow) => flow.range(messages).window(window).gather().map(valuesOf).collect());
      expect(fired.map((values) => values.join(""))).toEqual(expected);
    }
  });

  test("by event time fire when the watermark reaches their end, unless they are empty", () => {
    const windows = new TimeWindows({ lengthMs: 20, slideMs: 10 }, undefined, structuredClone);
    const after = (times, watermark) => {
      for (const time of times) windows.add(time, 0, time);
      return Array.from(windows.advance(watermark), ({ end, groups: [group] }) => [end, ...group.values].join(" "));
    };
    expect(after([603, 605, 607], 609)).toEqual([]);
    expect(after([618, 626, 636], 631)).toEqual(["610 603 605 607", "620 603 605 607 618", "630 618 626"]);
    expect(after([1e15], Infinity)).toEqual(["640 626 636", "650 636", `${1e15} ${1e15}`, `${1e15 + 10} ${1e15}`]);
  });

  test("the watermark is the lowest newest timestamp of the inputs that have not ended, less the lateness", () => {
    const inputs = [{ newest: 50 }, { newest: 40 }, { newest: 10, ended: true }];
    expect([watermarkOf(inputs, 5), watermarkOf([...inputs, { newest: null }], 5)]).toEqual([35, -Infinity]);
  });

  test("by event time equal a plain version, with every message either late or in all its windows", () => {
    const events = fc.array(
      fc.record({ time: fc.integer({ min: -30, max: 60 }), key: fc.constantFrom("a", "__proto__", 1) }),
      { size: "medium" },
    );
    const shape = fc.record({
      length: upTo(12),
      slide: upTo(12),
      lateness: fc.nat(100),
      m: upTo(3),
      n: upTo(3),
      epochSize: upTo(30),
    });
    const property = fc.asyncProperty(
      events,
      shape,
      fc.boolean(),
      async (drawn, { m, n, epochSize, ...window }, combine) => {
        const input = drawn.map((event, id) => ({ ...event, id }));
        const { length, lateness } = window;
        const slide = Math.min(window.slide, length);
        const late = [];
        const output = await run({ ...STREAM, parallelism: n, epochSize }, (flow) => {
          const keyed = flow
            .array(input, { parallelism: m })
            .window({ length, slide, lateness, timestamp: (e) => e.time, onLate: (e) => late.push(e.id) })
            .keyBy(
              (e) => e.key,
              (e) => [e.id],
            );
          return (combine ? keyed.reduce((a, b) => (a.push(...b), a)) : keyed.gather()).collect();
        });
        if (lateness > 90) expect(late).toEqual([]);
        const expected = [];
        for (let end = -30 * slide; end < 80; end += slide) {
          const inside = input.filter(({ id, time }) => !late.includes(id) && end - length < time && time <= end);
          for (const [key, all] of groupBy(inside, (e) => e.key))
            expected.push([end - length, end, key, unordered(all.map((e) => e.id))]);
        }
        const fired = output.map(({ start, end, key, value }) => [start, end, key, unordered(value.flat())]);
        expect(unordered(fired)).toEqual(unordered(expected));
      },
    );
    return fc.assert(property, { seed: 5, numRuns: 60 });
  });

  test("only a message whose window has fired is late", async () => {
    const late = [];
    const window = { length: 10, lateness: 3, timestamp: (time) => new Date(time), onLate: (time) => late.push(time) };
    const output = await run({ ...STREAM, parallelism: 1, epochSize: 1 }, (flow) =>
      flow
        .array([5, 12, 9, 13, 8, 11])
        .window(window)
        .map((time) => time * 2)
        .reduce("sum")
        .collect(),
    );
    expect(late).toEqual([8]);
    expect(output).toEqual([
      { start: 0, end: 10, value: 28 },
      { start: 10, end: 20, value: 72 },
    ]);
  });

  test("by arrival time fire though no more messages come, and an idle stream runs no tasks", async () => {
    const stop = new AbortController();
    const source = {
      endless: true,
      parallelism: 1,
      read: ({ position }) => (position ? [] : [{ messages: [1, 2, 3], position: 1 }]),
      wait: () => new Promise(() => {}),
    };
    const build = (flow) =>
      flow
        .source(source)
        .window({ length: 60 })
        .reduce("sum")
        .sink((fired, { epoch }) => stop.abort({ fired, epoch }));
    const { fired, epoch } = await run(STREAM, build, { adapt: (host) => ({ ...host, signal: stop.signal }) }).catch(
      (seen) => seen,
    );
    expect(fired).toMatchObject([{ value: 6 }]);
    expect(epoch).toBeLessThanOrEqual(3);
  });

  test.each([
    ['slide of the window after vertex "range" must be a whole number from 1 to 10', { length: 10, slide: 11 }],
    ["more than 10000 windows", { length: "1d", slide: 1 }],
    ["needs a timestamp", { length: 10, lateness: 1 }],
    ["count of the window", { count: 0 }],
    ["A timestamp is a Date or milliseconds since 1970, not '12:00'", { length: 10, timestamp: () => "12:00" }],
  ])("refuse what makes no sense: %s", (message, window) =>
    expect(run(STREAM, (flow) => flow.range(1).window(window).count().collect())).rejects.toThrow(message),
  );
});

test("without a window, an aggregating edge works on each epoch", async () => {
  const options = { ...STREAM, parallelism: 2, epochSize: 2 };
  expect(await run(options, (flow) => flow.range(10).reduce("sum").collect())).toEqual([6, 22, 17]);
});

describe("checkpoints", () => {
  /** Running totals, with a sink that is idempotent by epoch and a vertex whose output differs on every attempt. */
  const totals = (written) => (flow) =>
    flow
      .range(40)
      .partition()
      .compute({ init: () => 0, step: (sum, n) => sum + n, end: (sum, emit) => emit(sum) })
      .merge(flow.range(40).map(() => Math.random()))
      .sink((messages, { epoch, index }) => {
        expect(written.get(`${epoch}/${index}`) ?? messages).toEqual(messages);
        written.set(`${epoch}/${index}`, messages);
      });

  test("a stream that is stopped at any steps counts each input once, and a repeated epoch is the same", () => {
    const property = fc.asyncProperty(
      fc.array(fc.tuple(fc.nat(4), fc.boolean()), { maxLength: 6 }),
      async (crashes) => {
        const store = newStore();
        const written = new Map();
        const options = { ...STREAM, epochSize: 2 };
        let version = 0;
        for (const [after, stored] of [...crashes, [Infinity]]) {
          let saves = 0;
          const adapt = (host) => ({
            ...host,
            id: "one call",
            checkpoints: {
              ...host.checkpoints,
              async save(checkpoint) {
                expect(checkpoint.version).toBeGreaterThanOrEqual(version);
                if (saves < after || stored) version = (await host.checkpoints.save(checkpoint)) && checkpoint.version;
                if (saves++ >= after) throw new Error("crash");
                return [];
              },
            },
          });
          await run(options, totals(written), { store, adapt }).catch((error) => expect(error.message).toBe("crash"));
        }
        const all = [...written.values()].flat();
        expect([all.length, all.filter(Number.isInteger).reduce((a, b) => a + b)]).toEqual([42, 780]);
        expect(store.checkpoint).toMatchObject({ read: 80, deliveries: [], endedBy: "one call" });
      },
    );
    return fc.assert(property, { seed: 6, numRuns: 25 });
  });

  test("older state is released", async () => {
    const store = newStore();
    await run({ ...STREAM, epochSize: 1 }, totals(new Map()), { store });
    expect(store.checkpoint.version).toBe(21);
    expect(new Set(store.objects.keys())).toEqual(new Set(store.checkpoint.states.filter(Boolean).map(({ id }) => id)));
  });

  test("a slow sink holds the source back", async () => {
    let read = 0;
    const leads = [];
    await run({ ...STREAM, parallelism: 1, epochSize: 1, maxEpochsInFlight: 3 }, (flow) =>
      flow
        .range(12)
        .map(() => read++)
        .sink(async (_, { epoch }) => {
          await expect.poll(() => read, { interval: 1 }).toBeGreaterThanOrEqual(Math.min(epoch + 2, 12));
          leads.push(read - epoch);
        }),
    );
    expect(Math.max(...leads)).toBe(2);
  });

  test("a stream that ended starts afresh, and one that did not refuses another graph or a newer format", async () => {
    const store = newStore();
    const start = (parallelism) => run({ ...STREAM, parallelism }, (flow) => flow.range(3).collect(), { store });
    expect([await start(2), await start(1)]).toEqual([
      [0, 2, 1],
      [0, 1, 2],
    ]);
    store.checkpoint.endedBy = null;
    const changed = run(STREAM, (flow) => flow.range(3, { parallelism: 2 }).collect(), { store });
    await expect(changed).rejects.toThrow('it had "source range ×1" where it now has "source range ×2"');
    store.checkpoint.format++;
    await expect(start(1)).rejects.toMatchObject({ reason: "NEWER_FORMAT" });
  });
});
