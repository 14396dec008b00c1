import type { EdgeRule } from "../../core/dataflow/edge-rule.js";
import { describeEdge, outputsOf, vertexNamed } from "../../core/dataflow/graph.js";
import { Sender } from "../../core/dataflow/sender.js";
import type { Stage } from "../../core/dataflow/stages.js";
import type { Workspace } from "../../core/dataflow/workspace.js";
import { blaming, placeOf } from "./blame.js";
import type { Blueprint, Instance, WorkVertex } from "./blueprint.js";
import { ChunkWriter } from "./chunk-writer.js";
import type { SinkWriter } from "./connectors/connector.js";
import type { InstanceHost, Stored } from "./host.js";
import type { Forward } from "./operators.js";
import type { Chunks, InstanceCall, InstanceState } from "./protocol.js";

export interface ChainSetting {
  blueprint: Blueprint;
  stage: Stage<WorkVertex, EdgeRule>;
  call: InstanceCall;
  saved: InstanceState | null;
  workspace: Workspace;
  host: InstanceHost;
}

/** All the tails that one task receives are in its memory at once. */
const TAILS_BYTES = 2 * 1024 * 1024;

/** The fused vertices of one instance, wired together for one epoch, up to the edges that leave the stage. */
export class Chain {
  /** Takes the messages of the stage's first vertex. */
  readonly push: Forward;
  /** These four are filled by `close`. */
  readonly operators: InstanceState["operators"] = [];
  readonly results: InstanceState["results"] = [];
  readonly collected: Stored[] = [];
  readonly outputs: { lanes: Chunks[]; newest: number | null }[] = [];
  /** Feeders first, so that what one emits as it closes passes through the rest. */
  private readonly closers: ((ending: boolean) => Promise<unknown>)[] = [];
  private readonly uncommitted = new Set<SinkWriter<unknown>>();
  private readonly setting: ChainSetting;

  constructor(setting: ChainSetting) {
    this.setting = setting;
    this.push = this.wire(setting.stage.head);
  }

  /** `ending` is true in the one epoch in which the input ends. */
  async close(ending: boolean): Promise<void> {
    for (const close of this.closers) await close(ending);
  }

  async abort(): Promise<void> {
    await Promise.allSettled(Array.from(this.uncommitted, async (writer) => writer.abort?.()));
  }

  instanceOf({ name, parallelism }: WorkVertex): Instance {
    const { call, host } = this.setting;
    return { vertex: name, index: call.index, parallelism, epoch: call.epoch, run: call.run, signal: host.signal };
  }

  private wire(vertex: WorkVertex): Forward {
    const { blueprint, stage, call, workspace } = this.setting;
    const targets = outputsOf(blueprint, vertex.name).map((edge) => {
      const output = stage.outputs.findIndex((candidate) => candidate.edge === edge);
      return output < 0 ? this.wire(vertexNamed(blueprint, edge.to)) : this.exit(edge, output);
    });
    const forward: Forward = async (messages) => {
      if (messages.length === 0) return;
      // A branch may change the messages that it gets, so each but the last has its own.
      for (const target of targets) await target(target === targets.at(-1) ? messages : workspace.copy(messages));
    };
    return this.guarded(placeOf([vertex.name], call.index), this.start(vertex, forward));
  }

  private guarded(place: string, { push, close }: Link): Forward {
    if (close) this.closers.unshift((ending) => blaming(place, () => close(ending)));
    return (messages) => blaming(place, () => push(messages));
  }

  private start(vertex: WorkVertex, forward: Forward): Link {
    const { saved, workspace, host, blueprint } = this.setting;
    const { work, name } = vertex;
    const instance = this.instanceOf(vertex);
    switch (work.kind) {
      case "source":
      case "pass":
        return { push: forward };
      case "operator": {
        const entry = saved?.operators.find(([owner]) => owner === name);
        const running = once(() => work.operator(forward, instance, entry && { state: entry[1] }));
        return {
          push: (messages) => running().push(messages),
          close: async (ending) => {
            const operator = running();
            if (ending) await operator.end?.();
            if (operator.save) this.operators.push([name, operator.save()]);
          },
        };
      }
      case "sink": {
        let writer: SinkWriter<unknown> | undefined;
        return {
          push: async (messages) => {
            writer ??= await work.sink.open(instance);
            this.uncommitted.add(writer);
            await writer.write(messages);
          },
          close: async () => {
            await writer?.commit?.();
            if (writer) this.uncommitted.delete(writer);
          },
        };
      }
      case "result": {
        const chunker = new ChunkWriter(1, workspace.bufferBytes, host);
        const earlier = saved?.results.find(([owner]) => owner === name)?.[1].chunks ?? [];
        return {
          push: (messages) => {
            for (const message of messages) chunker.add(0, message);
            return chunker.store();
          },
          close: async () => {
            const mayInline = work.as === "messages" && blueprint.mode === "BATCH";
            for (const { chunks, tail } of await chunker.close(mayInline ? TAILS_BYTES : 0)) {
              if (work.as === "messages") this.collected.push(...chunks);
              this.results.push([name, { chunks: [...earlier, ...chunks], tail }]);
            }
          },
        };
      }
    }
  }

  private exit(edge: EdgeRule, output: number): Forward {
    const { stage, call, saved, workspace, host } = this.setting;
    const lanes = stage.outputs[output]?.lanes ?? 1;
    const chunker = new ChunkWriter(lanes, workspace.bufferBytes, host);
    const sender = new Sender(edge, {
      index: call.index,
      lanes,
      bufferBytes: workspace.bufferBytes,
      now: call.now,
      newest: saved?.newest[output] ?? null,
      deliver: (lane, item) => chunker.add(lane, item),
    });
    return this.guarded(`${placeOf([edge.from], call.index)}, on the ${describeEdge(edge)}`, {
      push: (messages) => {
        sender.send(messages);
        return chunker.store();
      },
      close: async () => {
        sender.flush();
        this.outputs[output] = {
          lanes: await chunker.close(TAILS_BYTES / stage.head.parallelism),
          newest: sender.newest,
        };
      },
    });
  }
}

interface Link {
  push: Forward;
  close?: (ending: boolean) => Promise<void>;
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}
