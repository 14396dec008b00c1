import { writeFileSync } from "node:fs";
import { free, getTask, ref } from "taskfleet";
import { expect, test } from "vitest";
import { chatty, count, failAfter, flaky, flood, lastWords, relay, spinBetween } from "../fixtures/outputs.js";
import { sharedFleet } from "../harness/fleet.js";

const fleet = sharedFleet({ entry: "test/fixtures/outputs.ts", gateways: 2 });
const numbers = (total) => [...Array(total).keys()];
const open = (name) => writeFileSync(fleet.path(name), "");

async function all(items, each: (item: unknown, seen: number) => unknown = () => {}) {
  const seen = [];
  for await (const item of items) await each(item, seen.push(item));
  return seen;
}

test("a generator's items are readable while it runs and afterwards, and go with its result", async () => {
  const counting = count.remote(2500, 3, fleet.path("live"));
  expect(await all(counting.stream(), (n) => n === 2 && open("live"))).toEqual(numbers(2500));
  expect(await counting.get()).toBe("counted");
  expect(await all(ref(counting.id).stream())).toEqual(numbers(2500));
  expect(await relay.run(100)).toBe(4950);
  await free(counting);
  await expect(all(counting.stream())).rejects.toMatchObject({ reason: "OBJECT_EXPIRED" });
});

test("an item arrives while the generator holds the thread, and may be large", async () => {
  const [first, second] = await all(spinBetween.remote(fleet.path("spin")).stream(), () => open("spin"));
  expect([first, second.length]).toEqual(["before", 5_000_000]);
});

test("a result from the cache has the same items", async () => {
  const cached = count.options({ cache: "1m" });
  for (const _ of [1, 2]) expect(await all(cached.remote(3).stream())).toEqual([0, 1, 2]);
});

test("an error after k items follows those k", async () => {
  const seen = [];
  await expect(all(failAfter.remote(700).stream(), (n) => seen.push(n))).rejects.toThrow("broke off");
  expect(seen).toEqual(numbers(700));
});

test("a retry repeats no item, and one that differs is marked", async () => {
  const same = flaky.remote(
    [
      ["a", "b"],
      ["a", "b", "c"],
    ],
    fleet.path("same"),
  );
  expect(await all(same.stream(), (item) => item === "b" && open("same"))).toEqual(["a", "b", "c"]);

  const changed = flaky.remote(
    [
      ["a", "b", "c"],
      ["a", "x"],
    ],
    fleet.path("changed"),
  );
  const unprepared = changed.stream()[Symbol.asyncIterator]();
  for (const _ of [1, 2, 3]) await unprepared.next();
  const restarts = [];
  const items = changed.stream({ onRestart: (position) => restarts.push(position) });
  expect(await all(items, (item) => item === "c" && open("changed"))).toEqual(["a", "b", "c", "x"]);
  expect(restarts).toEqual([1]);
  await expect(unprepared.next()).rejects.toMatchObject({ reason: "STREAM_RESTARTED" });
  expect(await all(changed.stream())).toEqual(["a", "x"]);
});

test("each task has its own console output, which can be followed, and its progress", async () => {
  const [one, other] = ["one", "other"].map((name) =>
    chatty.options({ resources: { cpu: 0.1 } }).remote(name, fleet.path("chat")),
  );
  const progress = all(one.progress(), () => open("chat"));
  expect(await all(one.logs({ follow: true }))).toMatchObject([
    { text: expect.stringMatching(/^one starts/) },
    { text: "one ends\n", stderr: true },
  ]);
  expect(await progress).toMatchObject([{ completed: 1, total: 2, message: "half" }, { completed: 2 }]);
  expect((await getTask(one)).progress).toMatchObject({ completed: 2, total: 2 });
  expect((await fleet.command(["logs", "-f", other.id])).stdout).toBe("other starts red \\x07\nother ends\n");
});

test("a task's output is bounded, and survives its crash", async () => {
  const flooding = flood.remote(1500);
  await flooding.get();
  const entries = await all(flooding.logs());
  expect(entries[0].text).toContain("no longer kept");
  expect(entries.at(-1).text).toMatch(/^1499 /);
  expect(entries.length).toBeLessThan(270);

  const dying = lastWords.remote();
  await expect(dying.get()).rejects.toMatchObject({ reason: "TASK_CRASHED" });
  expect(await all(dying.logs())).toMatchObject([{ text: "about to die\n" }]);
});

test("a reader that is cut off gets every item once, in order", async () => {
  const cutOff = async (n) => {
    if (n !== 999) return;
    await fleet.gateways[0].stop("SIGKILL");
    open("cut");
  };
  expect(await all(count.remote(3000, 1500, fleet.path("cut")).stream(), cutOff)).toEqual(numbers(3000));
});
