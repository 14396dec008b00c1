// One of the two BullMQ worker processes. Arguments: Redis's socket, and the queue's name.
import { type Job, Queue, WaitingChildrenError, Worker } from "bullmq";
import { sum } from "../../workloads.js";
import { burnOneMs } from "../burn.js";

const [path = "", queueName = ""] = process.argv.slice(2);
const connection = { path, maxRetriesPerRequest: null };
const queue = new Queue(queueName, { connection, skipMetasUpdate: true });

const sumOfChildren = async (job: Job) => sum(Object.values(await job.getChildrenValues<number>()));

/** BullMQ's pattern for children that are made at run time: add them, step aside, and run again when they are done. */
async function fib(job: Job<{ n: number; seed: number; hasChildren?: true }>, token = ""): Promise<number> {
  const { n, seed, hasChildren } = job.data;
  if (n < 2) return n + seed;
  if (!hasChildren) {
    const opts = { parent: { id: String(job.id), queue: job.queueQualifiedName } };
    await Promise.all([
      queue.addBulk([n - 1, n - 2].map((smaller) => ({ name: "fib", data: { n: smaller, seed }, opts }))),
      job.updateData({ n, seed, hasChildren: true }),
    ]);
    if (await job.moveToWaitingChildren(token)) throw new WaitingChildrenError();
  }
  return sumOfChildren(job);
}

async function work(job: Job, token?: string): Promise<number> {
  switch (job.name) {
    case "echo":
      return job.data.value;
    case "burn":
      burnOneMs();
      return job.data.value;
    case "add":
      return job.data.value + (await sumOfChildren(job));
    case "fib":
      return fib(job, token);
    default:
      throw new Error(`No job is called ${job.name}.`);
  }
}

await new Worker(queueName, work, { connection, concurrency: 100 }).waitUntilReady();
process.send?.("ready");
