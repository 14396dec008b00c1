// Serves the API's handlers over grpc-js.
import { once } from "node:events";
import {
  Metadata,
  type ServerDuplexStream,
  type ServerReadableStream,
  type ServerUnaryCall,
  type ServerWritableStream,
  type StatusObject,
  type sendUnaryData,
  type UntypedHandleCall,
} from "@grpc/grpc-js";
import { CODE_OF_REASON, FleetError, messageOf } from "../../core/errors.js";
import type { SessionRequest, SessionResponse } from "../../proto/gen/index.js";
import { REASON_TRAILER } from "../../proto/methods.js";
import type { Handler } from "../api/handlers/handler.js";
import type { CallContext } from "../api/namespace.js";
import { Session } from "../api/session.js";
import type { Logger } from "../host/log.js";
import type { OpenCalls } from "./open-calls.js";

type Call = ServerUnaryCall<unknown, unknown> | ServerReadableStream<unknown, unknown>;

export interface Binding {
  calls: OpenCalls;
  log: Logger;
  /** Decides who is calling, or refuses the call. */
  admit(metadata: Metadata, signal: AbortSignal): Promise<CallContext>;
}

/** A longer status message can break the whole connection. */
const MAX_STATUS_LENGTH = 900;

export function bind(handler: Handler<unknown, unknown>, binding: Binding): UntypedHandleCall {
  /** Runs `serve` for as long as the call is open, and gives `fail` the status if it throws or is cut short. */
  const open = (call: Call, fail: (status: StatusObject) => void, serve: (context: CallContext) => Promise<void>) => {
    binding.calls
      .run(call, async (signal) => serve(await binding.admit(call.metadata, signal)))
      .catch((error: unknown) => {
        if (!call.cancelled) fail(statusOf(error, binding.log));
      });
  };
  if ("unary" in handler) {
    return (call: ServerUnaryCall<unknown, unknown>, reply: sendUnaryData<unknown>) =>
      open(call, reply, async (context) => reply(null, await handler.unary(context, call.request)));
  }
  if ("clientStream" in handler) {
    return (call: ServerReadableStream<unknown, unknown>, reply: sendUnaryData<unknown>) =>
      open(call, reply, async (context) => reply(null, await handler.clientStream(context, whole(call))));
  }
  if ("serverStream" in handler) {
    return (call: ServerWritableStream<unknown, unknown>) =>
      open(call, failStream(call), async (context) => {
        for await (const response of handler.serverStream(context, call.request)) {
          context.signal.throwIfAborted();
          if (!call.write(response)) await once(call, "drain", { signal: context.signal });
        }
        context.signal.throwIfAborted();
        call.end();
      });
  }
  return (call: ServerDuplexStream<SessionRequest, SessionResponse>) =>
    open(call as Call, failStream(call), (context) => serveSession(call, context));
}

function failStream(call: NodeJS.EventEmitter): (status: StatusObject) => void {
  return (status) => call.emit("error", status);
}

/** A stream that its client abandoned must not pass for one that ended. */
async function* whole(call: ServerReadableStream<unknown, unknown>): AsyncGenerator {
  yield* call.iterator({ destroyOnReturn: false });
  if (call.cancelled) throw new FleetError("ABORTED", "The caller cancelled the upload.");
}

function serveSession(call: ServerDuplexStream<SessionRequest, SessionResponse>, context: CallContext): Promise<void> {
  return new Promise((resolve, reject) => {
    context.signal.throwIfAborted();
    const session = new Session(context, {
      send: (response) => call.write(response),
      throttle: (stop) => (stop ? call.pause() : call.resume()),
      fail: reject,
    });
    context.signal.addEventListener("abort", () => session.close());
    // Tells the client at once that it was admitted.
    call.sendMetadata(new Metadata());
    call.on("data", (request: SessionRequest) => context.signal.aborted || session.receive(request));
    call.on("drain", () => session.drained());
    call.on("end", () => session.finish(() => resolve(void call.end())));
  });
}

function statusOf(error: unknown, log: Logger): StatusObject {
  if (!(error instanceof FleetError) || error.reason === "INTERNAL") log.error({ err: error }, "a request failed");
  const reason = error instanceof FleetError ? error.reason : "INTERNAL";
  const metadata = new Metadata();
  metadata.set(REASON_TRAILER, reason);
  const details = `${reason}: ${messageOf(error).slice(0, MAX_STATUS_LENGTH)}`.toWellFormed();
  return { code: CODE_OF_REASON[reason], details, metadata };
}
