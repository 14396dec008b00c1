// A sequence, checked against the deployment and mapped onto the live nodes.
import { FleetError, quote } from "../../../core/errors.js";
import { fits, UNIT } from "../../../core/scheduling/resources.js";
import { type Analysis, analyse, type Step } from "../../../core/sequences/analysis.js";
import type { FleetView } from "../../../core/sequences/costs.js";
import { type Mapping, mapCalls } from "../../../core/sequences/mappers.js";
import { durationRanks } from "../../../core/sequences/ranks.js";
import { describeCall, type Mapper, type Sequence } from "../../../core/sequences/sequence.js";
import { sizeOf } from "../../../core/values/codec.js";
import { fromLiteral } from "../../../core/values/wire.js";
import type { Value } from "../../../proto/gen/index.js";
import { liveNodes, measures } from "../../store/queries.js";
import type { Release, Resolved } from "../catalog.js";
import type { CallContext } from "../namespace.js";

export interface Planned {
  analysis: Analysis<Value>;
  mapper: Mapper;
  mapping: Mapping;
  ranks: Float64Array;
}

export async function planSequence({ namespace, task }: CallContext, sequence: Sequence<Value>): Promise<Planned> {
  const { catalog, store } = namespace;
  const analysis = analyse(sequence);
  const [release, live, measured] = await Promise.all([
    task ? catalog.release(task.version) : catalog.refresh(),
    liveNodes(store),
    measures(store),
  ]);
  const resolved = analysis.steps.map((step, index) => resolveCall(release, step, index));
  const nodes = new Map(live.filter((node) => !node.draining).map((node) => [node.id, node.total]));
  const mapper = sequence.mapper ?? "AGENT";
  const fleet: FleetView<Value> = {
    nodes: [...nodes].map(([id, { cpu = 0 }]) => ({ id, slots: Math.floor(cpu / UNIT) })),
    measured: new Map(
      [...measured].map(([name, { us, bytes }]) => [name, { durationMs: us / 1000, resultBytes: bytes }]),
    ),
    sizeOf: sizeOfValue,
  };
  const mapping = mapCalls(analysis, mapper, fleet);
  const preferred = resolved.map(({ options, profile }, index) => {
    const node = mapping.nodes[index];
    return options.nodeId || (node && fits(profile.demand, nodes.get(node) ?? {}) ? node : undefined);
  });
  return { analysis, mapper, mapping: { ...mapping, nodes: preferred }, ranks: durationRanks(analysis, fleet) };
}

/** Unknown for a reference to an object. */
export function sizeOfValue(value: Value): number | undefined {
  const literal = fromLiteral(value);
  return literal ? sizeOf(literal) : value.upload?.sizeBytes;
}

function resolveCall(release: Release, { call, writes }: Step<Value>, index: number): Resolved {
  try {
    const { returns } = release.info(call.function);
    if (returns && returns !== writes.length) {
      throw new FleetError(
        "INVALID_ARGUMENT",
        `The call has ${writes.length} output and inout arguments, and ${quote(call.function)} returns ${returns}.`,
      );
    }
    return release.resolve(call.function, writes.length, call.options);
  } catch (error) {
    if (!(error instanceof FleetError)) throw error;
    throw new FleetError(error.reason, `${describeCall(call, index)}: ${error.message}`);
  }
}
