import type { PlanNode } from "../../core/dataflow/board.js";
import type { EdgeRule } from "../../core/dataflow/edge-rule.js";
import { vertexNamed } from "../../core/dataflow/graph.js";
import { homesOf, makePlan, type Plan, type PlanOptions } from "../../core/dataflow/plan.js";
import { parcelsFor, type Stage, stageOf } from "../../core/dataflow/stages.js";
import { FleetError, hasReason } from "../../core/errors.js";
import { placeOf } from "./blame.js";
import type { Blueprint, WorkVertex } from "./blueprint.js";
import { unpack } from "./chunk-writer.js";
import type { Host, Stored } from "./host.js";
import { fillOutputs } from "./output.js";
import type { Receipt } from "./protocol.js";
import type { Setup } from "./setup.js";

/** One instance of one stage. */
export interface Member {
  /** Its place in `members`. */
  id: number;
  stage: Stage<WorkVertex, EdgeRule>;
  index: number;
}

export interface Epoch {
  epoch: number;
  now: number;
}

/** A member's task for one epoch. */
export interface Started {
  member: Member;
  receipt: Stored;
  state: Stored;
  /** By output edge, then by lane. */
  parcels: Stored[][];
}

/** Turns a planned graph into tasks, and their receipts into a result. */
export class Dispatcher {
  /** Feeders first. */
  readonly members: Member[];
  private plan: Plan;
  private homes: Map<string, string[]>;
  private readonly blueprint: Blueprint;
  private readonly setup: Setup;
  private readonly run: string;
  private readonly host: Host;

  constructor(blueprint: Blueprint, setup: Setup, run: string, host: Host) {
    this.blueprint = blueprint;
    this.setup = setup;
    this.run = run;
    this.host = host;
    this.plan = setup.plan;
    this.homes = homesOf(setup.plan);
    this.members = setup.stages
      .map((names) => stageOf(blueprint, names))
      .flatMap((stage) => Array.from({ length: stage.head.parallelism }, (_, index) => ({ stage, index })))
      .map((member, id) => ({ ...member, id }));
  }

  /** Moves the instances of dead nodes. While they fit nowhere the plan stays, and their tasks wait for room. */
  replan(nodes: readonly PlanNode[], options: PlanOptions): void {
    const alive = new Set(nodes.map(({ id }) => id));
    if (this.plan.nodes.every(({ node }) => alive.has(node))) return;
    try {
      this.plan = makePlan(this.blueprint, nodes, options, this.plan);
      this.homes = homesOf(this.plan);
    } catch (error) {
      if (!hasReason(error, "PLAN_DOES_NOT_FIT")) throw error;
    }
  }

  /** Starts one epoch of some members, each on the parcels of those before it. */
  startAll(members: readonly Member[], epoch: Epoch, stateOf: (member: Member) => Stored | null): Started[] {
    const started: Started[] = [];
    for (const member of members) started.push(this.start(member, epoch, stateOf(member), inputsOf(member, started)));
    return started;
  }

  start(member: Member, { epoch, now }: Epoch, state: Stored | null, inputs: Stored[][]): Started {
    const { stage, index } = member;
    const layout = this.layoutOf(member);
    const call = { run: this.run, parallelism: this.setup.parallelism, stage: namesOf(member), index, epoch, now };
    const [receipt, nextState, ...parcels] = this.host.start({
      call: layout === undefined ? call : { ...call, layout },
      state,
      inputs,
      returns: stage.outputs.reduce((sum, { lanes }) => sum + lanes, 2),
      node: this.homes.get(stage.head.name)?.[index],
      resources: stage.resources,
    }) as [Stored, Stored, ...Stored[]];
    return { member, receipt, state: nextState, parcels: stage.outputs.map(({ lanes }) => parcels.splice(0, lanes)) };
  }

  layoutOf({ stage }: Member): unknown {
    return this.setup.layouts.find(([source]) => source === stage.head.name)?.[1];
  }

  /** Rejects as soon as a task fails, with the error of the instance where the failure began. */
  receipts(started: readonly Started[]): Promise<Receipt[]> {
    const waits = started.map(({ member, receipt }) =>
      (this.host.get(receipt) as Promise<Receipt>).catch((error: unknown) => {
        throw located(error, member);
      }),
    );
    return Promise.all(waits).catch(async (error: unknown) => {
      if (!hasReason(error, "DEPENDENCY_FAILED")) throw error;
      const origins = waits.map((wait) =>
        wait.catch((other: unknown) => {
          if (!hasReason(other, "DEPENDENCY_FAILED")) throw other;
        }),
      );
      await Promise.all(origins);
      throw error;
    });
  }

  /** What `build` returned, filled in from the last receipts. */
  async result(receipts: readonly Receipt[]): Promise<unknown> {
    const values = new Map<string, unknown[][]>();
    const wanted = new Set<string>();
    fillOutputs(this.blueprint.returned, (vertex) => wanted.add(vertex));
    for (const [vertex, chunks] of receipts.flatMap(({ results }) => results)) {
      if (!wanted.has(vertex)) continue;
      const parts = values.get(vertex) ?? [];
      values.set(vertex, parts);
      const { work } = vertexNamed(this.blueprint, vertex);
      if (work.kind === "result" && work.as === "objects") parts.push(chunks.chunks);
      else for await (const messages of unpack(chunks, this.host)) parts.push(messages);
    }
    return fillOutputs(this.blueprint.returned, (vertex) => values.get(vertex)?.flat() ?? []);
  }
}

/** The parcels that a member receives, by input edge. */
export function inputsOf({ stage, index }: Member, started: readonly Started[]): Stored[][] {
  return stage.inputs.map((edge) => {
    const sent = started.flatMap(({ member, parcels }) =>
      parcels.filter((_, output) => member.stage.outputs[output]?.edge === edge),
    );
    return parcelsFor(edge, sent, index);
  });
}

function namesOf({ stage }: Member): string[] {
  return stage.vertices.map(({ name }) => name);
}

/** An instance names the place of what it throws. A crash or a timeout could be in any vertex of its stage. */
function located(error: unknown, member: Member): unknown {
  if (!hasReason(error, "TASK_CRASHED", "TASK_TIMED_OUT")) return error;
  const { reason, message, taskId, cause } = error;
  return new FleetError(reason, `${placeOf(namesOf(member), member.index)}: ${message}`, { taskId, cause });
}
