import { FleetError } from "../../core/errors.js";
import { LIMITS } from "../../core/limits.js";
import type { Caller } from "./authenticator.js";

const CALL_OVER = new FleetError("ABORTED", "The call is over.");

/** The calls that a gateway is serving: it bounds their number, and can end them. */
export class OpenCalls {
  private readonly cutters = new Map<(reason: FleetError) => void, Caller>();

  get size(): number {
    return this.cutters.size;
  }

  /** Runs `serve` with a signal that aborts when the call is over for any reason. Rejects if it is cut short. */
  run(call: NodeJS.EventEmitter, caller: Caller, serve: (signal: AbortSignal) => Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.cutters.size >= LIMITS.openCalls) {
        throw new FleetError("OVERLOADED", `This gateway has ${LIMITS.openCalls} open calls. Try again, or add one.`);
      }
      const controller = new AbortController();
      const cut = (reason: unknown) => {
        this.cutters.delete(cut);
        reject(reason);
        controller.abort(reason);
      };
      this.cutters.set(cut, caller);
      call.once("cancelled", () => cut(CALL_OVER));
      serve(controller.signal).then(() => {
        resolve();
        cut(CALL_OVER);
      }, cut);
    });
  }

  /** Ends each call for which there is a reason. */
  cut(reasonFor: (caller: Caller) => FleetError | undefined): void {
    for (const [cut, caller] of this.cutters) {
      const reason = reasonFor(caller);
      if (reason) cut(reason);
    }
  }
}
