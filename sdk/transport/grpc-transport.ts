import { once } from "node:events";
import type { ClientDuplexStream, MethodDefinition } from "@grpc/grpc-js";

import { FleetError } from "../../core/errors.js";
import type { Encoded } from "../../core/values/codec.js";
import { bytesOf, encodingFromProto, fromBytes, PROTO_ENCODING } from "../../core/values/stored.js";
import { chunksOf } from "../../core/values/wire.js";
import type { Blob, UploadResponse } from "../../proto/gen/index.js";
import { serviceDefinition } from "../../proto/load.js";
import type { MethodName, RequestOf, ResponseOf, ServiceName } from "../../proto/methods.js";
import { activeTraceparent } from "../active-span.js";
import { Gateways } from "./gateways.js";
import type { ResolvedConnection } from "./options.js";
import type { SessionListener, SessionWire, Transport } from "./transport.js";

type Requests = Iterable<unknown> | AsyncIterable<unknown>;

export class GrpcTransport implements Transport {
  private readonly gateways: Gateways;

  constructor(options: ResolvedConnection) {
    this.gateways = new Gateways(options);
  }

  call<S extends ServiceName, M extends MethodName<S>>(
    service: S,
    method: M,
    request: RequestOf<S, M>,
    signal?: AbortSignal,
  ): Promise<ResponseOf<S, M>> {
    return this.persist(signal, async () => {
      let reply: ResponseOf<S, M> | undefined;
      for await (const response of this.stream(service, method, request, signal)) reply = response;
      return reply as ResponseOf<S, M>;
    });
  }

  stream<S extends ServiceName, M extends MethodName<S>>(
    service: S,
    method: M,
    request: RequestOf<S, M>,
    signal?: AbortSignal,
  ): AsyncGenerator<ResponseOf<S, M>> {
    return this.exchange(service, method, [request], signal) as AsyncGenerator<ResponseOf<S, M>>;
  }

  upload(value: Encoded): Promise<Blob> {
    const chunks = [...chunksOf(bytesOf(value))].map((chunk) => ({ chunk }));
    const requests = [{ encoding: PROTO_ENCODING[value.encoding] }, ...chunks];
    return this.persist(undefined, () => this.sendUpload(requests));
  }

  uploadStream(chunks: AsyncIterable<Buffer>): Promise<Blob> {
    const unreadable = new AbortController();
    async function* requests() {
      try {
        for await (const chunk of chunks) yield { chunk };
      } catch (error) {
        unreadable.abort(error);
        throw error;
      }
    }
    return this.sendUpload(requests(), unreadable.signal);
  }

  download(objectId: string, signal?: AbortSignal): Promise<Encoded> {
    return this.persist(signal, async () => {
      let [bytes, filled, encoding] = [Buffer.alloc(0), 0, encodingFromProto(undefined)];
      for await (const reply of this.stream("ObjectService", "Download", { objectId, acceptCbor: true }, signal)) {
        if (reply.start) {
          [bytes, filled] = [Buffer.allocUnsafeSlow(reply.start.sizeBytes ?? 0), 0];
          encoding = encodingFromProto(reply.start.encoding);
        }
        filled += reply.chunk?.copy(bytes, filled) ?? 0;
      }
      if (filled < bytes.length) throw new FleetError("UNAVAILABLE", `The download of object ${objectId} ended early.`);
      return fromBytes(encoding, bytes);
    });
  }

  openSession(listener: SessionListener): SessionWire {
    const { call, explain } = this.start("TaskService", "Session");
    let over = false;
    const end = (error: unknown) => {
      if (!over) listener.broken(explain(error));
      over = true;
    };
    call.on("data", (response: object) => {
      this.gateways.answered();
      if (!over) listener.response(response);
    });
    call.on("metadata", () => this.gateways.answered());
    call.on("error", end);
    // An error follows the end of the data; only a stream that really ended well gets as far as this.
    call.on("status", () => setImmediate(() => end(new Error("it closed the stream"))));
    return {
      send: (request) => void call.write(request),
      close() {
        over = true;
        call.end();
        // A gateway that has frozen would otherwise keep this process alive.
        setTimeout(() => call.cancel(), 1000).unref();
      },
    };
  }

  recover(error: unknown, signal?: AbortSignal): Promise<void> {
    return this.gateways.recover(error, signal);
  }

  close(): void {
    this.gateways.close();
  }

  private async sendUpload(requests: Requests, signal?: AbortSignal): Promise<Blob> {
    let blob: Blob = {};
    for await (const reply of this.exchange("ObjectService", "Upload", requests, signal))
      blob = (reply as UploadResponse).blob ?? {};
    return blob;
  }

  private async persist<T>(signal: AbortSignal | undefined, action: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await action();
      } catch (error) {
        await this.recover(error, signal);
      }
    }
  }

  /** On the wire every kind of call is two streams, so one way of making them serves for all. */
  private start(service: ServiceName, method: string) {
    const { path, requestSerialize, responseDeserialize } = serviceDefinition(service)[method] as MethodDefinition<
      object,
      object
    >;
    const { channel, metadata } = this.gateways.open(() => call.cancel());
    // A session outlives the span in which it was opened, so each of its tasks carries its own.
    const traceparent = method === "Session" ? undefined : activeTraceparent();
    if (traceparent) metadata.set("traceparent", traceparent);
    const call: ClientDuplexStream<object, object> = channel.makeBidiStreamRequest(
      path,
      requestSerialize,
      responseDeserialize,
      metadata,
    );
    return { call, explain: (error: unknown) => this.gateways.explain(error, channel) };
  }

  private async *exchange(service: ServiceName, method: string, requests: Requests, signal?: AbortSignal) {
    signal?.throwIfAborted();
    const { call, explain } = this.start(service, method);
    const over = new AbortController();
    const ended = new Promise<unknown>((resolve) =>
      call.on("error", resolve).on("status", () => setImmediate(resolve)),
    );
    signal?.addEventListener("abort", () => call.cancel(), { signal: over.signal });
    const write = async () => {
      for await (const request of requests) {
        over.signal.throwIfAborted();
        if (!call.write(request as object)) await once(call, "drain", over);
      }
      call.end();
    };
    write().catch(() => {});
    try {
      for await (const response of call) {
        this.gateways.answered();
        yield response as unknown;
      }
      const error = await ended;
      if (error) throw error;
    } catch (error) {
      signal?.throwIfAborted();
      throw explain(error);
    } finally {
      over.abort();
      call.cancel();
    }
  }
}
