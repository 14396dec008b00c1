import { inBatches } from "../../core/dataflow/footprint.js";
import { receiverOf } from "../../core/dataflow/receiver.js";
import { stageOf } from "../../core/dataflow/stages.js";
import { slices } from "../../core/slices.js";
import { blaming, placeOf } from "./blame.js";
import { buildBlueprint } from "./builder.js";
import { Chain, type ChainSetting } from "./chain.js";
import { unpack } from "./chunk-writer.js";
import type { Source } from "./connectors/connector.js";
import type { InstanceHost, Stored } from "./host.js";
import { BATCH_SIZE } from "./operators.js";
import { type Definition, settingsOf } from "./options.js";
import type { InstanceCall, InstanceReturns, InstanceState, Parcel, Receipt } from "./protocol.js";
import { openScratch } from "./scratch.js";

type Fed = Pick<Receipt, "ended" | "full" | "position" | "read" | "late" | "wakeAt"> & Pick<InstanceState, "receiver">;

const BATCH_BYTES = 1024 * 1024;

/** The body of a dataflow's tasks: one instance of one stage, for one epoch. Safe to repeat. */
export async function runInstance(
  definition: Definition,
  host: InstanceHost,
  args: unknown[],
  call: InstanceCall,
  saved: InstanceState | null,
  inputs: Parcel[][],
): Promise<InstanceReturns> {
  const { bufferBytes, epochSize } = settingsOf(definition.options);
  const blueprint = buildBlueprint(definition, args, call.parallelism);
  const streaming = blueprint.mode === "STREAMING";
  const stage = stageOf(blueprint, call.stage);
  const workspace = openScratch(bufferBytes, host.revive);
  const setting: ChainSetting = { blueprint, stage, call, saved, workspace, host };
  const chain = new Chain(setting);
  try {
    const { work, name } = stage.head;
    const { receiver, ...fed } = await blaming(placeOf([name], call.index), () =>
      work.kind === "source"
        ? readSource(setting, chain, work.source, streaming ? epochSize : Infinity)
        : readParcels(setting, chain, inputs),
    );
    const { ended, position } = fed;
    await chain.close(ended && !saved?.ended);
    const { operators, results, collected, outputs } = chain;
    return [
      {
        ...fed,
        sent: outputs.map(({ lanes }) => lanes.some(({ chunks, tail }) => chunks.length + tail.length > 0)),
        chunks: outputs.map(({ lanes }) => lanes.flatMap(({ chunks }) => chunks)),
        collected,
        results: ended ? results : [],
      },
      streaming
        ? defined({ ended, position, receiver, operators, results, newest: outputs.map(({ newest }) => newest) })
        : null,
      ...outputs.flatMap(({ lanes, newest }) => lanes.map((lane) => ({ ...lane, newest, ended }))),
    ];
  } finally {
    await chain.abort();
    workspace.close();
  }
}

async function readSource(setting: ChainSetting, chain: Chain, source: Source<unknown>, limit: number): Promise<Fed> {
  const { saved, stage, call, host, blueprint } = setting;
  let position = saved?.position;
  let read = 0;
  const get = (ref: unknown) => host.get(ref as Stored | string);
  const reading = { ...chain.instanceOf(stage.head), layout: call.layout, position, limit, get };
  for await (const batch of saved?.ended ? [] : source.read(reading)) {
    await feed(setting, chain, batch.messages);
    position = batch.position;
    read += batch.messages.length;
    if (read >= limit) break;
  }
  const full = read >= limit;
  const ended = !full && (blueprint.mode === "BATCH" || !source.endless);
  return defined({ ended, full, position, read, late: 0, wakeAt: null });
}

async function readParcels(setting: ChainSetting, chain: Chain, inputs: Parcel[][]): Promise<Fed> {
  const { saved, stage, workspace, host } = setting;
  const [edge] = stage.inputs;
  if (!edge) throw new Error("It has no input.");
  const receiver = receiverOf(edge, workspace, saved?.receiver);
  let late = 0;
  for (const [side, parcels] of inputs.entries()) {
    for (const parcel of parcels) {
      for await (const items of unpack(parcel, host)) {
        await feed(setting, chain, receiver.receive(items, side));
        for (const message of receiver.takeLate?.() ?? []) {
          late++;
          if (edge.window?.by === "time") await edge.window.onLate?.(message);
        }
      }
    }
  }
  const senders = inputs.flat();
  await feed(setting, chain, receiver.finish(senders));
  const ended = senders.every((sender) => sender.ended);
  return { ended, full: false, read: 0, late, wakeAt: receiver.wakeAt?.() ?? null, receiver: receiver.save?.() };
}

async function feed({ host }: ChainSetting, chain: Chain, messages: Iterable<unknown>): Promise<void> {
  host.signal.throwIfAborted();
  for (const batch of Array.isArray(messages)
    ? slices(messages, BATCH_SIZE)
    : inBatches(messages, BATCH_BYTES, BATCH_SIZE)) {
    await chain.push(batch);
  }
}

/** Without its undefined fields, a value can travel as JSON, which is quicker. */
function defined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== undefined)) as T;
}
