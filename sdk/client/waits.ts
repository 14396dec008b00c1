// One call of `get` or `wait`, from its start to its end by result, failure, timeout or signal.
import { setMaxListeners } from "node:events";
import { FleetError } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import { after } from "../../core/signals.js";
import { formatDuration } from "../../core/units.js";
import { decodeValue, type Encoded } from "../../core/values/codec.js";
import { fromLiteral } from "../../core/values/wire.js";
import { reviveHandle } from "../handles.js";
import type { Ref } from "../ref.js";
import type { Getter, Reads, Watcher } from "./reads.js";

export interface WaitLimits {
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** Returns the function that stops watching the limits. */
function watchLimits({ timeoutMs, signal }: WaitLimits, onTimeout: () => void, onAbort: (reason: unknown) => void) {
  signal?.throwIfAborted();
  const abort = () => onAbort(signal?.reason);
  signal?.addEventListener("abort", abort);
  const cancel = timeoutMs === undefined ? undefined : after(timeoutMs, onTimeout);
  return () => {
    signal?.removeEventListener("abort", abort);
    cancel?.();
  };
}

export function getValues(
  reads: Reads,
  refs: readonly Ref[],
  limits: WaitLimits,
  download: (id: string, signal: AbortSignal) => Promise<Encoded>,
): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const values = Array.from<unknown>({ length: refs.length });
    let missing = refs.length;
    let downloads: AbortController | undefined;
    const fail = (error: unknown) => {
      if (missing <= 0) return;
      missing = -1;
      unwatch();
      downloads?.abort();
      reads.abandon(getter);
      reject(error);
    };
    const accept = (position: number, value: Encoded) => {
      try {
        values[position] = decodeValue(value, reviveHandle);
      } catch (error) {
        return fail(error);
      }
      if (--missing !== 0) return;
      unwatch();
      resolve(values);
    };
    const getter: Getter = {
      refs,
      fail,
      take(position, result) {
        const ref = refs[position] as Ref;
        if (result.failure) return fail(errorOf(result.failure));
        ref.isReady = true;
        const value = fromLiteral(result);
        if (value) return accept(position, value);
        if (!downloads) setMaxListeners(0, (downloads = new AbortController()).signal);
        download(ref.id, downloads.signal).then((large) => accept(position, large), fail);
      },
    };
    const timeOut = () => {
      const waited = `${missing} of ${refs.length} results did not come within ${formatDuration(limits.timeoutMs ?? 0)}.`;
      const first = refs.find((ref) => !ref.isReady) ?? refs[0];
      fail(
        new FleetError(
          "WAIT_TIMED_OUT",
          `${waited} The tasks go on; \`taskfleet why ${first?.id}\` says what holds one up.`,
        ),
      );
    };
    const unwatch = watchLimits(limits, timeOut, fail);
    reads.get(getter);
  });
}

/** Even with no time left it finds out once what is ready, unless the gateway takes longer than this to say. */
const LOOKUP_MS = 1000;

export function waitUntilReady(reads: Reads, refs: readonly Ref[], count: number, limits: WaitLimits): Promise<void> {
  return new Promise((resolve, reject) => {
    let timeIsUp = false;
    let cancelLookup = () => {};
    const end = () => {
      unwatch();
      cancelLookup();
      reads.unwatch(watcher);
    };
    const finish = () => resolve(end());
    const watcher: Watcher = {
      refs,
      fail(error: unknown) {
        end();
        reject(error);
      },
      check() {
        let ready = 0;
        for (const ref of refs) if (ref.isReady) ready++;
        if (ready === refs.length || ((timeIsUp || ready >= count) && reads.isUpToDate)) finish();
        else if (ready >= count && !timeIsUp) timeOut();
      },
    };
    const timeOut = () => {
      if (timeIsUp) return;
      timeIsUp = true;
      cancelLookup = after(LOOKUP_MS, finish);
      watcher.check();
    };
    const unwatch = watchLimits(limits, timeOut, (reason) => watcher.fail(reason as FleetError));
    reads.watch(watcher);
    watcher.check();
  });
}
