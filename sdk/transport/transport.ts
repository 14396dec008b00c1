import type { Encoded } from "../../core/values/codec.js";
import type { Blob, SessionRequest, SessionResponse } from "../../proto/gen/index.js";
import type { MethodName, RequestOf, ResponseOf, ServiceName } from "../../proto/methods.js";

export interface SessionListener {
  response(response: SessionResponse): void;
  /** Nothing more comes after this. */
  broken(error: unknown): void;
}

export interface SessionWire {
  send(request: SessionRequest): void;
  close(): void;
}

/** The way to the fleet: gRPC for a client, the link to its supervisor for a task. Errors are FleetErrors. */
export interface Transport {
  /** Calls again if the gateway is lost meanwhile, so the request must be safe to repeat. */
  call<S extends ServiceName, M extends MethodName<S>>(
    service: S,
    method: M,
    request: RequestOf<S, M>,
    signal?: AbortSignal,
  ): Promise<ResponseOf<S, M>>;
  /** A streamed reply. To resume one that broke, await `recover` and ask for the rest. */
  stream<S extends ServiceName, M extends MethodName<S>>(
    service: S,
    method: M,
    request: RequestOf<S, M>,
    signal?: AbortSignal,
  ): AsyncIterable<ResponseOf<S, M>>;
  upload(value: Encoded): Promise<Blob>;
  /** Raw bytes, in chunks of at most CHUNK_BYTES. They can be read only once, so a broken upload is not made again. */
  uploadStream(chunks: AsyncIterable<Buffer>): Promise<Blob>;
  download(objectId: string, signal?: AbortSignal): Promise<Encoded>;
  openSession(listener: SessionListener): SessionWire;
  /** Resolves when it is time to try again after this error, or rejects if that would be in vain. */
  recover(error: unknown, signal?: AbortSignal): Promise<void>;
  close(): void;
}
