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
import { FleetError } from "../../core/errors.js";
import type { SessionRequest, SessionResponse } from "../../proto/gen/index.js";
import type { Handler } from "../api/handlers/handler.js";
import type { CallContext } from "../api/namespace.js";
import { Session } from "../api/session.js";
import type { Logger } from "../host/log.js";
import { callerOf } from "./admission.js";
import type { Caller } from "./authenticator.js";
import type { OpenCalls } from "./open-calls.js";
import { statusOf } from "./status.js";

type Call = ServerUnaryCall<unknown, unknown> | ServerReadableStream<unknown, unknown>;

export interface Binding {
  calls: OpenCalls;
  log: Logger;
  /** Opens the caller's namespace, or refuses the call. */
  admit(caller: Caller, metadata: Metadata, signal: AbortSignal): Promise<CallContext>;
}

export function bind(handler: Handler<unknown, unknown>, binding: Binding): UntypedHandleCall {
  /** Runs `serve` for as long as the call is open, and gives `fail` the status if it throws or is cut short. */
  const open = (call: Call, fail: (status: StatusObject) => void, serve: (context: CallContext) => Promise<void>) => {
    const caller = callerOf(call.metadata);
    binding.calls
      .run(call, caller, async (signal) => serve(await binding.admit(caller, call.metadata, signal)))
      .catch((error: unknown) => {
        if (!call.cancelled) fail(statusOf(error, binding.log, call.metadata.get("traceparent")[0]?.toString()));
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
