// Records a submission of any size, in scripts of bounded size.
import { randomBytes } from "node:crypto";
import { FleetError } from "../../../core/errors.js";
import { ID_LENGTH, randomTaskId, rowKey, type TaskId } from "../../../core/ids.js";
import { slices, slicesByWeight } from "../../../core/slices.js";
import { isStaged } from "../../store/queries.js";
import type { Exception, Submission, TaskRecord, Verdict } from "../../store/scripts.js";
import type { Namespace } from "../namespace.js";
import { SCRIPT_WEIGHT, weigh } from "./writer.js";

/** The submit script checks and links this many of a task's references itself (Dependencies.STEP). */
const LINKED_AT_ONCE = 1000;

export async function record(namespace: Namespace, submission: Submission): Promise<Verdict> {
  const { tasks, puts } = submission;
  let weight = 0;
  let linksLater = false;
  for (const put of puts) weight += weigh(put);
  for (const task of tasks) {
    weight += weigh(task);
    linksLater ||= (task.needs?.length ?? 0) > LINKED_AT_ONCE * ID_LENGTH;
  }
  if (weight <= SCRIPT_WEIGHT && !linksLater) return namespace.writer.write(submission, weight);
  const verdict = submission.atomic
    ? await recordStaged(namespace, submission)
    : await inParts(submission, (part) => namespace.writer.write(part, SCRIPT_WEIGHT));
  // Until every reference is pinned, the caller must not think it safe to free them.
  if (linksLater) await namespace.store.finishChores();
  return verdict;
}

function partsOf(submission: Submission): Submission[] {
  return [
    ...[...slicesByWeight(submission.puts, SCRIPT_WEIGHT, weigh)].map((puts) => ({ ...submission, puts, tasks: [] })),
    ...[...slicesByWeight(submission.tasks, SCRIPT_WEIGHT, weigh)].map((tasks) => ({ ...submission, tasks, puts: [] })),
  ];
}

/** Judges the parts in turn, and joins their verdicts. */
async function inParts(submission: Submission, judge: (part: Submission) => Promise<Verdict>): Promise<Verdict> {
  const whole = { tasks: [] as Exception[], puts: [] as Exception[], unserved: [] as string[] };
  const before = { tasks: 0, puts: 0 };
  for (const part of partsOf(submission)) {
    // Once a task is recorded, the rest of its request keeps to the same deployment.
    const verdict = await judge(before.tasks > 0 ? { ...part, version: undefined } : part);
    if (!("tasks" in verdict)) return verdict;
    for (const kind of ["tasks", "puts"] as const) {
      for (const [position, ...rest] of verdict[kind]) whole[kind].push([position + before[kind], ...rest]);
      before[kind] += part[kind].length;
    }
    whole.unserved = verdict.unserved ?? [];
  }
  return whole;
}

/** All or nothing: checks every part, stores them out of sight, and seals them in one step. */
async function recordStaged({ store, writer }: Namespace, submission: Submission): Promise<Verdict> {
  const verdict = await check(submission, async (part) => {
    const input = { submissions: [part], subscriber: writer.subscriber, mode: "check" as const };
    return (await store.run("submit", input))[0] as Verdict;
  });
  if (!("tasks" in verdict) || verdict.tasks.some(([, word]) => word !== "duplicate")) return verdict;

  const transient = submission.tasks.filter((task) => task.transient);
  for (const task of transient) task.extra = { ...task.extra, staged: true };
  const unpins = [...slices(transient, SCRIPT_WEIGHT)].map((tasks) => ({
    unpin: tasks.map((task) => rowKey(task.id)),
  }));
  const parts = [...partsOf({ ...submission, subscriber: writer.subscriber }), ...unpins];
  const batch = randomBytes(12).toString("hex");
  for (const [position, part] of parts.entries()) await store.run("stage", { batch, position, part });
  const sealed = await store.run("stage", {
    batch,
    parts: parts.length,
    profiles: submission.profiles,
    fence: submission.fence,
  });
  if (sealed === "stale") return { stale: true };
  if (sealed === "outdated") return { outdated: true };
  if (sealed === "expired")
    throw new FleetError("UNAVAILABLE", "The batch took too long to store. Nothing was recorded.");
  while (await isStaged(store, batch)) await store.finishChores();
  return verdict;
}

/** Checks each task's references to what lies outside the batch; those inside it are known to be good. */
async function check(submission: Submission, judge: (part: Submission) => Promise<Verdict>): Promise<Verdict> {
  const [inside, keys] = [new Set<string>(), new Map<string, TaskId>()];
  const probes: TaskRecord[] = [];
  const positions: number[] = [];
  for (const [position, task] of submission.tasks.entries()) {
    const key = task.extra?.key;
    if (key && (keys.get(key) ?? task.id) !== task.id) return { tasks: [[position, "key-taken"]], puts: [] };
    if (key) keys.set(key, task.id);
    for (const [id] of task.owns ?? []) inside.add(id.slice(8));
    const outside = (task.needs?.match(/.{40}/g) ?? []).filter((id) => !inside.has(id.slice(8)));
    inside.add(rowKey(task.id));
    const [first, ...others] = [...slices(outside, LINKED_AT_ONCE)].map((ids) => ids.join(""));
    probes.push({ ...task, spec: "", needs: first });
    // References beyond what one task is checked for go on stand-ins.
    for (const needs of others) probes.push({ id: randomTaskId(), profile: task.profile, spec: "", needs });
    while (positions.length < probes.length) positions.push(position);
  }
  const verdict = await inParts({ ...submission, tasks: probes }, judge);
  if (!("tasks" in verdict)) return verdict;
  return { ...verdict, tasks: verdict.tasks.map(([at, ...rest]) => [positions[at] ?? 0, ...rest]) };
}
