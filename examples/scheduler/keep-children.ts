// A local scheduler that keeps a task's children on its node, even when they must queue there: for tasks that share
// files on the local disk, or a warm cache. A node that stays idle still takes some of them away.
//
//   taskfleet worker --scheduler examples/scheduler/keep-children.ts --redis URL --blobs DIR
import { DefaultPolicy, type Effect, type NodeEvent, type NodeView } from "taskfleet/scheduler";

export default class KeepChildren extends DefaultPolicy {
  override step(event: NodeEvent, node: NodeView): Effect[] {
    if (event.kind !== "task-submitted") return super.step(event, node);
    return event.tasks.map((task) => ({ kind: "keep", task }));
  }
}
