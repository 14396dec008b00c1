// "taskfleet/scheduler": for the file that `taskfleet worker --scheduler` loads.
export {
  DefaultPolicy,
  type Effect,
  type LocalPolicy,
  type LocalTask,
  type NodeEvent,
  type NodeView,
} from "../core/scheduling/local-policy.js";
export { fits, minus, plus, type Resources, UNIT } from "../core/scheduling/resources.js";
