import { setTimeout as sleep } from "node:timers/promises";
import { Family } from "../../core/dataflow/family.js";
import { quote } from "../../core/errors.js";
import { LONGEST_TIMER_MS, unlessAborted } from "../../core/signals.js";
import { blaming } from "./blame.js";
import type { Blueprint } from "./blueprint.js";
import type { Checkpoint, Delivery } from "./checkpoint.js";
import { Dispatcher, type Epoch, inputsOf, type Member, type Started } from "./dispatcher.js";
import type { Host, Stored } from "./host.js";
import { type Definition, type Settings, settingsOf } from "./options.js";
import type { Receipt } from "./protocol.js";
import { openStream } from "./stream-start.js";

const REPLAN_MS = 2000;

/** Runs a stream from its checkpoint until its sources end, it fails, or the host's signal stops it. */
export async function runStream(definition: Definition, args: unknown[], host: Host): Promise<unknown> {
  const { blueprint, checkpoint } = await openStream(definition, args, host);
  return new StreamRun(blueprint, checkpoint, settingsOf(definition.options), host).run();
}

/**
 * Each epoch goes through three steps, and each step takes epochs in order: it is computed by every instance but the
 * sinks; it is sealed, by saving those instances' states and the sinks' input; and it is delivered by the sinks.
 */
class StreamRun {
  private readonly dispatcher: Dispatcher;
  private readonly family: Family;
  private readonly computing: Member[];
  private readonly sinks: Member[];
  /** The receipts of the tasks that may be unfinished. */
  private readonly running = new Set<Stored>();
  private readonly failure = new AbortController();
  private readonly signal: AbortSignal;
  private readonly settings: Settings;
  private readonly host: Host;
  private checkpoint: Checkpoint;
  /** The last epoch that was started. */
  private newest: Epoch;
  private sealing: Promise<unknown> = Promise.resolve();
  private delivering: Promise<unknown> = Promise.resolve();

  constructor(blueprint: Blueprint, checkpoint: Checkpoint, settings: Settings, host: Host) {
    this.dispatcher = new Dispatcher(blueprint, checkpoint.setup, checkpoint.run, host);
    const { members } = this.dispatcher;
    this.sinks = members.filter(({ stage }) => stage.head.work.kind === "sink");
    this.computing = members.filter(({ stage }) => stage.head.work.kind !== "sink");
    this.family = new Family(members.length, checkpoint.version);
    for (const { id } of this.computing) this.family.commit(id, checkpoint.epoch);
    this.signal = AbortSignal.any([host.signal, this.failure.signal]);
    this.checkpoint = checkpoint;
    this.newest = checkpoint;
    this.settings = settings;
    this.host = host;
  }

  async run(): Promise<unknown> {
    try {
      await this.unlessStopped(Promise.all(this.checkpoint.deliveries.map((delivery) => this.deliver(delivery))));
      const result = await this.dispatcher.result(await this.loop());
      await this.unlessStopped(this.seal(() => this.save({ endedBy: this.host.id })));
      return result;
    } catch (error) {
      const reason: unknown = this.signal.aborted ? this.signal.reason : error;
      this.failure.abort(reason);
      await this.host.cancel([...this.running]);
      throw reason;
    }
  }

  /** Gives the receipts of the last epoch, once it is delivered. */
  private async loop(): Promise<Receipt[]> {
    const { dispatcher, settings } = this;
    let { states } = this.checkpoint;
    const inFlight: Promise<unknown>[] = [];
    for (let replanAt = 0; ; ) {
      if (inFlight.length >= settings.maxEpochsInFlight) await this.unlessStopped(inFlight.shift());
      if (Date.now() >= replanAt) {
        dispatcher.replan(await this.host.nodes(), settings.planning);
        replanAt = Date.now() + REPLAN_MS;
      }
      this.signal.throwIfAborted();
      const began = performance.now();
      // Arrival time must rise even if the clock does not: a window that has fired takes no more messages.
      const epoch = { epoch: this.newest.epoch + 1, now: Math.max(Date.now(), this.newest.now + 1) };
      this.newest = epoch;
      const started = dispatcher.startAll(this.computing, epoch, ({ id }) => states[id] ?? null);
      states = statesOf(started, states);
      const computed = this.watch(this.receipts(started));
      const sealed = this.seal(async () => this.sealEpoch(epoch, started, await computed));
      inFlight.push(this.watch(sealed.then((delivery) => this.deliver(delivery))));

      const sources = started.filter(({ member }) => member.stage.head.work.kind === "source");
      const read = await this.unlessStopped(dispatcher.receipts(sources));
      if (read.every(({ ended }) => ended)) return this.unlessStopped(Promise.all(inFlight).then(() => computed));
      if (!read.some(({ full }) => full)) {
        await this.idle(sources, read, computed);
        await sleep(Math.max(0, began + settings.epochIntervalMs - performance.now()), null, { signal: this.signal });
      }
    }
  }

  /** Waits until a source has more, or a window by arrival time is due. An idle stream runs no tasks. */
  private async idle(sources: Started[], read: Receipt[], computed: Promise<Receipt[]>): Promise<void> {
    const woken = new AbortController();
    const { signal } = woken;
    const waits = sources.flatMap(({ member }, first) => {
      const { name, work, parallelism } = member.stage.head;
      if (member.index > 0 || work.kind !== "source" || !work.source.endless) return [];
      const positions = read.slice(first, first + parallelism).map(({ position }) => position);
      return [
        blaming(`Vertex ${quote(name)}`, () => work.source.wait?.(positions, this.dispatcher.layoutOf(member), signal)),
      ];
    });
    const due = computed.then((receipts) => {
      const wakeAt = receipts.reduce((first, receipt) => Math.min(first, receipt.wakeAt ?? Infinity), Infinity);
      return sleep(Math.max(0, Math.min(wakeAt - Date.now(), LONGEST_TIMER_MS)), null, { signal });
    });
    await this.unlessStopped(Promise.race([...waits, due])).finally(() => woken.abort());
  }

  private async sealEpoch(epoch: Epoch, started: Started[], receipts: Receipt[]): Promise<Delivery> {
    const outputs = started.flatMap(({ member, parcels }, task) =>
      member.stage.outputs.map(({ edge }, output) => ({
        edge,
        index: member.index,
        sent: receipts[task]?.sent[output],
        objects: [...(parcels[output] ?? []), ...(receipts[task]?.chunks[output] ?? [])],
      })),
    );
    const toSinks = outputs.filter(
      ({ edge, sent }) => sent && this.sinks.some(({ stage }) => stage.inputs[0] === edge),
    );
    const delivery: Delivery = {
      ...epoch,
      sinks: this.sinks
        .filter((sink) => toSinks.some(({ edge, index }) => edge === sink.stage.inputs[0] && index === sink.index))
        .map((sink) => [sink.id, inputsOf(sink, started)]),
      objects: toSinks.flatMap(({ objects }) => objects),
    };
    const { states, deliveries, read, late } = this.checkpoint;
    for (const { id } of this.computing) this.family.commit(id, epoch.epoch);
    const spent = [
      ...states.filter((state) => state !== null),
      ...started.map(({ receipt }) => receipt),
      ...receipts.flatMap(({ collected }) => collected),
      ...outputs.filter((output) => !toSinks.includes(output)).flatMap(({ objects }) => objects),
    ];
    const change = {
      ...epoch,
      states: statesOf(started, states),
      deliveries: [...deliveries, delivery],
      read: receipts.reduce((sum, receipt) => sum + receipt.read, read),
      late: receipts.reduce((sum, receipt) => sum + receipt.late, late),
    };
    await this.save(change, spent);
    return delivery;
  }

  private deliver(delivery: Delivery): Promise<unknown> {
    this.delivering = this.delivering.then(async () => {
      this.signal.throwIfAborted();
      const started = delivery.sinks.map(([id, inputs]) =>
        this.dispatcher.start(this.dispatcher.members[id] as Member, delivery, null, inputs),
      );
      await this.receipts(started);
      for (const { id } of this.sinks) this.family.commit(id, delivery.epoch);
      void this.watch(this.host.free(started.flatMap(({ receipt, state }) => [receipt, state])));
      // The next epoch's save records this delivery. If none is on its way, this one must.
      if (this.newest.epoch === delivery.epoch) void this.seal(() => this.save({}));
    });
    return this.delivering;
  }

  /** Stores the checkpoint with the family's version, and then releases what it no longer needs. */
  private async save(change: Partial<Checkpoint>, spent: Stored[] = []): Promise<void> {
    this.signal.throwIfAborted();
    const { version } = this.family;
    const { deliveries, ...rest } = { ...this.checkpoint, ...change };
    const checkpoint = { ...rest, version, deliveries: deliveries.filter(({ epoch }) => epoch > version) };
    const saved = await this.host.checkpoints.save(checkpoint);
    this.checkpoint = checkpoint;
    const delivered = deliveries.filter(({ epoch }) => epoch <= version).flatMap(({ objects }) => objects);
    void this.watch(this.host.free([...saved, ...spent, ...delivered]));
  }

  private seal<T>(step: () => Promise<T>): Promise<T> {
    const sealed = this.watch(this.sealing.then(step));
    this.sealing = sealed;
    return sealed;
  }

  private async receipts(started: Started[]): Promise<Receipt[]> {
    for (const { receipt } of started) this.running.add(receipt);
    const receipts = await this.dispatcher.receipts(started);
    for (const { receipt } of started) this.running.delete(receipt);
    return receipts;
  }

  /** A failure of `work` stops the run, whatever the loop is waiting for. */
  private watch<T>(work: Promise<T>): Promise<T> {
    work.catch((error: unknown) => this.failure.abort(error));
    return work;
  }

  private unlessStopped<T>(work: Promise<T> | T): Promise<T> {
    return unlessAborted(Promise.resolve(work), this.signal);
  }
}

function statesOf(started: readonly Started[], before: Checkpoint["states"]): Checkpoint["states"] {
  const states = [...before];
  for (const { member, state } of started) states[member.id] = state;
  return states;
}
