import { FleetError } from "../../../core/errors.js";
import { rowKey, type TaskId } from "../../../core/ids.js";
import { slices } from "../../../core/slices.js";
import { STATE } from "../../../core/tasks/states.js";
import { parseSpec } from "../../../core/tasks/stored-spec.js";
import { parseFailure } from "../../../core/values/stored.js";
import type { RetryTasksRequest, RetryTasksResponse, SkippedTask } from "../../../proto/gen/index.js";
import { redisMicros } from "../../store/clock.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import type { ProfileMove, RetryWord } from "../../store/operation-scripts.js";
import { storedSpecs } from "../../store/queries.js";
import type { Fence } from "../../store/scripts.js";
import type { CallContext } from "../namespace.js";
import { parseObjectIds } from "../objects/free.js";
import { staleAttempt } from "../submission/submit.js";
import { noSuchTask } from "../tasks/describe.js";
import { planMoves } from "./moves.js";
import { eachMatching } from "./search.js";

const UNSUCCESSFUL = STATE.FAILED | STATE.CANCELLED;
const SKIPS_SHOWN = 100;

const OBSTACLES: Record<Exclude<RetryWord, "retried">, string> = {
  unknown: "It has expired.",
  "not-failed": "It has not failed or been cancelled.",
  actor: "An actor, or a call to one, cannot be retried: that would break the order of its calls. Call it again.",
  group: "Its placement group has been removed.",
  arguments: "An object that it needs has been freed or has expired. Submit it again.",
};

/** One request's retries (services/store/lua/lib/retries.lua). */
class Order {
  constructor(
    private readonly store: NamespaceStore,
    private readonly order: number,
    private readonly fence: Fence | undefined,
    private moves: ProfileMove[] | undefined,
  ) {}

  /** Also revives the ancestors that failed with their errors. */
  async revive(ids: readonly TaskId[]): Promise<RetryWord[]> {
    const causes = await this.causesOf(ids.map(rowKey));
    const words = await this.send(ids.map(rowKey), true);
    let revived = new Map(ids.flatMap((id, at) => (words[at] === "retried" ? [[rowKey(id), causes[at]]] : [])));
    while (revived.size > 0) {
      revived = await this.failedParents(revived);
      await this.send([...revived.keys()], false);
    }
    return words;
  }

  private async send(keys: string[], named: boolean): Promise<RetryWord[]> {
    const words: RetryWord[] = [];
    while (words.length < keys.length) {
      const input = { keys: keys.slice(words.length), named, order: this.order, moves: this.moves, fence: this.fence };
      const reply = await this.store.run("retry", input);
      if (reply === "stale") throw staleAttempt();
      words.push(...reply);
      this.moves = undefined;
    }
    return words;
  }

  /** For each row that has failed, the task where its failure began. */
  private async causesOf(keys: string[]): Promise<(string | undefined)[]> {
    const rows = await this.store.run("summarize", { keys });
    return rows.map((row) => (row && row[11] ? parseFailure(row[11]).taskId : undefined));
  }

  /** Takes and gives causes by row key. */
  private async failedParents(children: Map<string, string | undefined>): Promise<Map<string, string | undefined>> {
    const byParent = new Map<string, Set<string | undefined>>();
    for await (const [key, spec] of storedSpecs(this.store, [...children.keys()])) {
      const parent = rowKey(parseSpec(spec)[0]);
      byParent.set(parent, (byParent.get(parent) ?? new Set()).add(children.get(key)));
    }
    const parents = [...byParent.keys()];
    const causes = await this.causesOf(parents);
    return new Map(
      parents.flatMap((key, at) => (causes[at] && byParent.get(key)?.has(causes[at]) ? [[key, causes[at]]] : [])),
    );
  }
}

export async function retryTasks(context: CallContext, request: RetryTasksRequest): Promise<RetryTasksResponse> {
  const { store } = context.namespace;
  const batches = await select(context, request);
  const plan = request.currentDeployment ? await planMoves(context.namespace) : undefined;
  const order = new Order(store, await redisMicros(store), context.task?.fence, plan?.moves);
  const skippedTasks: SkippedTask[] = [];
  let [retried, skipped] = [0, 0];
  for await (const ids of batches) {
    for (const [at, word] of (await order.revive(ids)).entries()) {
      if (word === "retried") retried++;
      else if (++skipped <= SKIPS_SHOWN) skippedTasks.push({ taskId: ids[at], message: OBSTACLES[word] });
    }
  }
  // Whoever reads a dependant next must find it waiting, and not its old failure.
  await store.finishChores();
  return { retried, skipped, skippedTasks, warnings: plan?.warnings };
}

async function select({ namespace: { store }, signal }: CallContext, { ids, filter }: RetryTasksRequest) {
  if (Boolean(ids?.length) === Boolean(filter)) {
    throw new FleetError("INVALID_ARGUMENT", "Say what to retry: by IDs or by a filter, and not both.");
  }
  if (filter) {
    const stateMask = (filter.stateMask || STATE.FAILED) & UNSUCCESSFUL;
    if (stateMask === 0) throw new FleetError("INVALID_ARGUMENT", "Only FAILED and CANCELLED tasks can be retried.");
    return eachMatching(store, { ...filter, stateMask }, signal);
  }
  const batches = [...slices([...new Set(parseObjectIds(ids) as string[] as TaskId[])], 500)];
  for (const batch of batches) {
    const unknown = (await store.run("summarize", { keys: batch.map(rowKey) })).indexOf(false);
    if (unknown >= 0) throw noSuchTask(batch[unknown] as string);
  }
  return batches;
}
