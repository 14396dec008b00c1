import type { Command } from "commander";

const START = "Getting started:";
const TASKS = "Tasks:";
const FLEET = "The fleet:";
const SERVERS = "Servers:";

/** Every command, in the order of the help. */
export const COMMANDS: [group: string, name: string, load: () => Promise<Command>][] = [
  [START, "init", async () => (await import("./commands/init.js")).init],
  [START, "dev", async () => (await import("./commands/dev.js")).dev],
  [START, "deploy", async () => (await import("./commands/deploy.js")).deploy],
  [START, "run", async () => (await import("./commands/run.js")).run],
  [START, "map", async () => (await import("./commands/map.js")).map],
  [START, "sequence", async () => (await import("./commands/sequence.js")).sequence],
  [START, "put", async () => (await import("./commands/put.js")).put],
  [START, "get", async () => (await import("./commands/get.js")).get],
  [TASKS, "ls", async () => (await import("./commands/ls.js")).ls],
  [TASKS, "show", async () => (await import("./commands/show.js")).show],
  [TASKS, "why", async () => (await import("./commands/why.js")).why],
  [TASKS, "logs", async () => (await import("./commands/logs.js")).logs],
  [TASKS, "tree", async () => (await import("./commands/tree.js")).tree],
  [TASKS, "cancel", async () => (await import("./commands/cancel.js")).cancel],
  [TASKS, "retry", async () => (await import("./commands/retry.js")).retry],
  [TASKS, "pause", async () => (await import("./commands/pause.js")).pause],
  [TASKS, "resume", async () => (await import("./commands/pause.js")).resume],
  [FLEET, "status", async () => (await import("./commands/status.js")).status],
  [FLEET, "top", async () => (await import("./commands/top.js")).top],
  [FLEET, "doctor", async () => (await import("./commands/doctor.js")).doctor],
  [FLEET, "nodes", async () => (await import("./commands/nodes.js")).nodes],
  [FLEET, "drain", async () => (await import("./commands/drain.js")).drain],
  [FLEET, "deployments", async () => (await import("./commands/deployments.js")).deployments],
  [FLEET, "rollback", async () => (await import("./commands/rollback.js")).rollback],
  [FLEET, "schedules", async () => (await import("./commands/schedules.js")).schedules],
  [FLEET, "actors", async () => (await import("./commands/listings.js")).actors],
  [FLEET, "groups", async () => (await import("./commands/listings.js")).groups],
  [FLEET, "sequences", async () => (await import("./commands/listings.js")).sequences],
  [FLEET, "dataflows", async () => (await import("./commands/listings.js")).dataflows],
  [FLEET, "limits", async () => (await import("./commands/listings.js")).limits],
  [FLEET, "token", async () => (await import("./commands/token.js")).token],
  [SERVERS, "gateway", async () => (await import("./commands/gateway.js")).gateway],
  [SERVERS, "worker", async () => (await import("./commands/worker.js")).worker],
  [SERVERS, "autoscale", async () => (await import("./commands/autoscale.js")).autoscale],
];
