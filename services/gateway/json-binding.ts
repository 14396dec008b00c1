// Serves the API's handlers as JSON over HTTP, with the tokens, roles and limits of gRPC.
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Metadata } from "@grpc/grpc-js";
import { Code, FleetError, quote } from "../../core/errors.js";
import { checkLimit, LIMITS } from "../../core/limits.js";
import type { Role } from "../../core/roles.js";
import { NAMESPACE_HEADER, REASON_TRAILER } from "../../proto/methods.js";
import { handlersOf, SERVICE_NAMES } from "../api/handlers/index.js";
import type { Authenticator, Caller } from "./authenticator.js";
import type { Binding } from "./grpc-binding.js";
import { jsonCodec } from "./json-messages.js";
import { statusOf } from "./status.js";

const HTTP_STATUS: Record<number, number> = {
  [Code.INVALID_ARGUMENT]: 400,
  [Code.FAILED_PRECONDITION]: 400,
  [Code.OUT_OF_RANGE]: 400,
  [Code.UNAUTHENTICATED]: 401,
  [Code.PERMISSION_DENIED]: 403,
  [Code.NOT_FOUND]: 404,
  [Code.ALREADY_EXISTS]: 409,
  [Code.ABORTED]: 409,
  [Code.RESOURCE_EXHAUSTED]: 429,
  [Code.UNAVAILABLE]: 503,
  [Code.DEADLINE_EXCEEDED]: 504,
};

export class JsonBinding {
  constructor(
    private readonly binding: Binding,
    private readonly authenticator: Authenticator,
  ) {}

  /** Decides from the headers alone. Throws UNAUTHENTICATED or PERMISSION_DENIED. */
  identify({ headers }: IncomingMessage, role: Role): Promise<Caller> {
    const namespace = headers[NAMESPACE_HEADER]?.toString();
    return this.authenticator.admit({ authorization: headers.authorization, namespace }, role);
  }

  /** Serves the RPC called `name`, as in "TaskService/GetTask". A stream of replies is one JSON text a line. */
  async serve(name: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { service, method, handler } = findRpc(name);
    const caller = await this.identify(request, handler.role);
    const codec = jsonCodec(service, method);
    const message = codec.parseRequest(await readBody(request));
    const metadata = new Metadata();
    const traceparent = request.headers.traceparent?.toString();
    if (traceparent && /^[\w-]+$/.test(traceparent)) metadata.set("traceparent", traceparent);

    if (response.closed) return;
    response.once("close", () => response.emit("cancelled"));
    await this.binding.calls.run(response, caller, async (signal) => {
      const context = await this.binding.admit(caller, metadata, signal);
      const write = async (type: string, reply: unknown) => {
        signal.throwIfAborted();
        if (!response.headersSent) response.setHeader("content-type", type);
        if (!response.write(`${codec.printResponse(reply)}\n`)) await once(response, "drain", { signal });
      };
      if ("unary" in handler) await write("application/json", await handler.unary(context, message));
      else for await (const reply of handler.serverStream(context, message)) await write("application/jsonl", reply);
      signal.throwIfAborted();
      response.end();
    });
  }

  /** Ends a response with `{"error": {reason, message}}`, which in a stream that has begun is the last line. */
  refuse(response: ServerResponse, error: unknown): void {
    if (response.closed || response.writableEnded) return;
    const { code, details, metadata } = statusOf(error, this.binding.log);
    const reason = String(metadata.get(REASON_TRAILER)[0]);
    if (!response.headersSent) response.writeHead(HTTP_STATUS[code] ?? 500, { "content-type": "application/json" });
    response.end(`${JSON.stringify({ error: { reason, message: details.slice(`${reason}: `.length) } })}\n`);
  }
}

function findRpc(name: string) {
  for (const service of SERVICE_NAMES) {
    for (const [method, handler] of Object.entries(handlersOf(service))) {
      if (name !== `${service}/${method}`) continue;
      if ("unary" in handler || "serverStream" in handler) return { service, method, handler };
      throw new FleetError("INVALID_ARGUMENT", `${name} takes a stream of requests, which needs gRPC.`);
    }
  }
  throw new FleetError("NOT_FOUND", `There is no RPC ${quote(name)}. Name one as in /api/TaskService/GetTask.`);
}

async function readBody(request: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      checkLimit(bytes, LIMITS.jsonRequestBytes, "Bytes in one JSON request");
      chunks.push(chunk);
    }
  } catch (error) {
    // Discarding the rest lets a caller that is still sending read the refusal.
    request.resume();
    throw error instanceof FleetError ? error : new FleetError("ABORTED", "The caller hung up.");
  }
  // The decoder drops a byte order mark.
  return new TextDecoder().decode(Buffer.concat(chunks)).trim() || "{}";
}
