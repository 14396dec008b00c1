// Reading the fleet's state.
import type { Node, Task } from "../proto/gen/index.js";
import { currentClient } from "./connect.js";
import type { Ref } from "./ref.js";

export type { Node as NodeInfo, Task as TaskInfo };

/** The live nodes, ordered by ID. */
export async function nodes(): Promise<Node[]> {
  return (await currentClient().transport.call("NodeService", "ListNodes", {})).nodes ?? [];
}

/** A task's row of the task table, by a Ref to one of its results or by an ID. */
export async function getTask(which: Ref | string): Promise<Task> {
  const refs = typeof which === "string" ? [] : [which];
  return (await currentClient().callAbout(refs, "TaskService", "GetTask", { id: String(which) })).task ?? {};
}
