import { FleetError, hasReason } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import { parseId } from "../../core/ids.js";
import { after } from "../../core/signals.js";
import { formatDuration } from "../../core/units.js";
import { currentClient } from "../connect.js";
import { type GetOptions, ref, waitLimits } from "../ref.js";

export interface SequenceProgress {
  calls: number;
  /** Done, failed or cancelled. */
  ended: number;
}

export interface ResultOptions extends GetOptions {
  /** Called when the number of ended calls changes. */
  onProgress?: (progress: SequenceProgress) => void;
}

/** A sequence that is stored on the fleet. It runs whether or not this process stays. */
export class SequenceRun<Results = Record<string, unknown>> {
  /** @internal */
  constructor(
    /** 40 hex digits. `sequenceRun(id)` finds the run from any process. */
    readonly id: string,
    /** For people: for example, that no node has the resources that a call asks for. */
    readonly warnings: readonly string[] = [],
  ) {}

  /** Waits for every call. If one fails, the others are cancelled, and the error names it. */
  async result({ onProgress, ...options }: ResultOptions = {}): Promise<Results> {
    const client = currentClient();
    const { timeoutMs, signal: given } = waitLimits(options);
    const over = new AbortController();
    const signal = given ? AbortSignal.any([given, over.signal]) : over.signal;
    const stopTimer =
      timeoutMs === undefined ? undefined : after(timeoutMs, () => over.abort(this.timedOut(timeoutMs)));
    const progress = onProgress && this.watch(onProgress, signal).catch((error: unknown) => over.abort(error));
    try {
      const request = { id: this.id, omitValues: true };
      const { results = [], failure } = await client.waiting(() =>
        client.transport.call("SequenceService", "GetSequence", request, signal),
      );
      if (failure) throw errorOf(failure);
      const refs = results.map(({ result }) => ref(result?.objectId ?? ""));
      const [values] = await Promise.all([client.get(refs, { signal }), progress]);
      return Object.fromEntries(results.map(({ variable }, at) => [variable, values[at]])) as Results;
    } finally {
      stopTimer?.();
      over.abort();
    }
  }

  /** Cancels the unfinished calls. Returns false if there were none. */
  async cancel(): Promise<boolean> {
    const reply = await currentClient().transport.call("SequenceService", "CancelSequence", { id: this.id });
    return reply.cancelled ?? false;
  }

  /** Releases the results before their retention ends. */
  async free(): Promise<void> {
    await currentClient().transport.call("SequenceService", "FreeSequence", { id: this.id });
  }

  private async watch(report: (progress: SequenceProgress) => void, signal: AbortSignal): Promise<void> {
    const { transport } = currentClient();
    for (;;) {
      try {
        for await (const reply of transport.stream("SequenceService", "WatchSequence", { id: this.id }, signal)) {
          report({ calls: reply.calls ?? 0, ended: reply.ended ?? 0 });
        }
        return;
      } catch (error) {
        if (!hasReason(error, "CURSOR_TOO_OLD")) await transport.recover(error, signal);
      }
    }
  }

  private timedOut(timeoutMs: number): FleetError {
    return new FleetError("WAIT_TIMED_OUT", `Sequence ${this.id} did not end within ${formatDuration(timeoutMs)}.`);
  }
}

/** The run with this ID. Whether it names one shows when it is used. */
export function sequenceRun<Results = Record<string, unknown>>(id: string): SequenceRun<Results> {
  return new SequenceRun(parseId(id, "A sequence's ID"));
}
