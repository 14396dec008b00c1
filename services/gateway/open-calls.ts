import { FleetError } from "../../core/errors.js";
import { LIMITS } from "../../core/limits.js";

const CALL_OVER = new FleetError("ABORTED", "The call is over.");

/** The calls that a gateway is serving: it bounds their number, and can end them all. */
export class OpenCalls {
  private readonly cutters = new Set<(reason: FleetError) => void>();

  get size(): number {
    return this.cutters.size;
  }

  /** Runs `serve` with a signal that aborts when the call is over for any reason. Rejects if it is cut short. */
  run(call: NodeJS.EventEmitter, serve: (signal: AbortSignal) => Promise<void>): Promise<void> {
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
      this.cutters.add(cut);
      call.once("cancelled", () => cut(CALL_OVER));
      serve(controller.signal).then(() => {
        resolve();
        cut(CALL_OVER);
      }, cut);
    });
  }

  cutAll(reason: FleetError): void {
    for (const cut of this.cutters) cut(reason);
  }
}
