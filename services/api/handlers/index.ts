import { allows, TASK_ROLE } from "../../../core/roles.js";
import type { ServiceName } from "../../../proto/methods.js";
import { actorService } from "./actor-service.js";
import { dataflowService } from "./dataflow-service.js";
import { deploymentService } from "./deployment-service.js";
import { flowService } from "./flow-service.js";
import { groupService } from "./group-service.js";
import type { Handler, Handlers } from "./handler.js";
import { nodeService } from "./node-service.js";
import { objectService } from "./object-service.js";
import { operationsService } from "./operations-service.js";
import { outputService } from "./output-service.js";
import { ownerService } from "./owner-service.js";
import { scheduleService } from "./schedule-service.js";
import { sequenceService } from "./sequence-service.js";
import { taskService } from "./task-service.js";
import { tokenService } from "./token-service.js";

const SERVICES: { [S in ServiceName]: Handlers<S> } = {
  DataflowService: dataflowService,
  ActorService: actorService,
  DeploymentService: deploymentService,
  FlowService: flowService,
  GroupService: groupService,
  NodeService: nodeService,
  ObjectService: objectService,
  OperationsService: operationsService,
  OwnerService: ownerService,
  SequenceService: sequenceService,
  OutputService: outputService,
  ScheduleService: scheduleService,
  TaskService: taskService,
  TokenService: tokenService,
};

export const SERVICE_NAMES = Object.keys(SERVICES) as ServiceName[];

/** By method name, with the message types erased. */
export function handlersOf(service: ServiceName): Record<string, Handler<unknown, unknown>> {
  return SERVICES[service] as Record<string, Handler<unknown, unknown>>;
}

/** Nothing, if there is no such method or a task may not call it. */
export function handlerForTasks(service: ServiceName, method: string): Handler<unknown, unknown> | undefined {
  const handler = SERVICE_NAMES.includes(service) ? handlersOf(service)[method] : undefined;
  return handler?.role && allows(TASK_ROLE, handler.role) ? handler : undefined;
}
