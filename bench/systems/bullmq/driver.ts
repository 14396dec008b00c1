// Plain BullMQ at its best: bulk adds, flows, two worker processes, and taskfleet's own Redis with the same settings.
// It has no objects, actors or placement groups, and a flow must be a tree, which a stencil is not.
import { fork } from "node:child_process";
import { once } from "node:events";
import { type FlowJob, FlowProducer, Queue, QueueEvents } from "bullmq";
import { startRedis } from "../../../services/host/embedded-redis/start.js";
import { range } from "../../workloads.js";
import { serve } from "../serve.js";

const queueName = "bench";
/** The workers start on one bulk while the next is being added. */
const BULK_SIZE = 1000;

const redis = await startRedis({ dataDir: String(process.argv[2]) });
const path = new URL(redis.url).pathname;
const connection = { path, maxRetriesPerRequest: null };
const workers = range(2).map(() => fork(new URL("./worker.js", import.meta.url), [path, queueName]));
// Results are read from the event stream, which is quicker than asking job by job. None may be trimmed unread.
const queue = new Queue(queueName, { connection, streams: { events: { maxLen: 200_000 } } });
const events = new QueueEvents(queueName, { connection, lastEventId: "0" });
const flows = new FlowProducer({ connection });
await Promise.all([queue.waitUntilReady(), events.waitUntilReady(), ...workers.map((child) => once(child, "message"))]);

const waiting = new Map<string, (result: number) => void>();
events.on("completed", ({ jobId, returnvalue }) => {
  waiting.get(jobId)?.(Number(returnvalue));
  waiting.delete(jobId);
});
events.on("failed", ({ failedReason }) => {
  throw new Error(failedReason);
});

let jobCount = 0;
/** A job's options, and the result that it will have. */
function track(): { opts: { jobId: string }; result: Promise<number> } {
  const jobId = `job-${jobCount++}`;
  return { opts: { jobId }, result: new Promise((resolve) => waiting.set(jobId, resolve)) };
}

async function runOne(name: string, data: object): Promise<number[]> {
  const { opts, result } = track();
  await queue.add(name, data, opts);
  return [await result];
}

async function runEach(name: string, values: number[]): Promise<number[]> {
  const jobs = values.map((value) => ({ name, data: { value }, ...track() }));
  for (let at = 0; at < jobs.length; at += BULK_SIZE) await queue.addBulk(jobs.slice(at, at + BULK_SIZE));
  return Promise.all(jobs.map(({ result }) => result));
}

async function runFlow(root: FlowJob): Promise<number[]> {
  const { opts, result } = track();
  await flows.add({ ...root, opts });
  return [await result];
}

const leaf = (value: number): FlowJob => ({ name: "echo", queueName, data: { value } });
const add = (value: number, ...children: FlowJob[]): FlowJob => ({ name: "add", queueName, data: { value }, children });
const tree = (size: number, from: number): FlowJob =>
  size === 1 ? leaf(from) : add(0, tree(size / 2, from), tree(size / 2, from + size / 2));

await serve({
  independent: (size, seed, timed) => timed(() => runEach("echo", range(size, seed))),
  "round-trip": (_, seed, timed) => timed(() => runOne("echo", { value: seed })),
  chain: (size, seed, timed) => timed(() => runFlow(range(size - 1).reduce((child) => add(1, child), leaf(seed + 1)))),
  tree: (size, seed, timed) => timed(() => runFlow(tree(size, seed))),
  cpu: (size, seed, timed) => timed(() => runEach("burn", range(size, seed))),
  nested: (size, seed, timed) => timed(() => runOne("fib", { n: size, seed })),
});

for (const child of workers) child.kill();
await Promise.all([queue.close(), events.close(), flows.close()]);
await redis.stop();
