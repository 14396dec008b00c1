import { rmSync } from "node:fs";
import { errorOf } from "../../core/failure.js";
import { unlessAborted } from "../../core/signals.js";
import type { Encoded } from "../../core/values/codec.js";
import type { Blob } from "../../proto/gen/index.js";
import type { MethodName, RequestOf, ResponseOf, ServiceName } from "../../proto/methods.js";
import { activeTraceparent } from "../../sdk/active-span.js";
import type { SessionListener, SessionWire, Transport } from "../../sdk/transport/transport.js";
import type { ApiRequest, ItemRequest, ToExecutor, ValueFile } from "../link/messages.js";
import type { Link } from "./link.js";
import { readValueFile, streamValueFile, writeValueFile } from "./value-files.js";

type Reply = Extract<ToExecutor, { kind: "reply" }>;

let calls = 0;
const awaitingReply = new Map<number, (reply: Reply) => void>();

export function receiveReply(reply: Reply): void {
  awaitingReply.get(reply.call)?.(reply);
}

/** The SDK's way to the fleet from inside a task: through the supervisor, which fences every write by the attempt. */
export class LinkTransport implements Transport {
  private listener: SessionListener | undefined;

  constructor(
    private readonly link: Link,
    private readonly attempt: number,
  ) {}

  call<S extends ServiceName, M extends MethodName<S>>(
    service: S,
    method: M,
    request: RequestOf<S, M>,
    signal?: AbortSignal,
  ): Promise<ResponseOf<S, M>> {
    return this.ask({ kind: "rpc", service, method, request, traceparent: activeTraceparent() }, signal);
  }

  async *stream<S extends ServiceName, M extends MethodName<S>>(
    service: S,
    method: M,
    request: RequestOf<S, M>,
    signal?: AbortSignal,
  ): AsyncGenerator<ResponseOf<S, M>> {
    const [call, { attempt }] = [calls++, this];
    this.link.send({ kind: "call", attempt, call, request: { kind: "rpc", service, method, request } });
    try {
      for (let reply = await this.reply(call, signal); !reply.ended; reply = await this.reply(call, signal)) {
        yield reply.response as ResponseOf<S, M>;
        this.link.send({ kind: "next", attempt, call });
      }
    } finally {
      this.link.send({ kind: "hang-up", attempt, call });
    }
  }

  upload(value: Encoded): Promise<Blob> {
    return this.ask({ kind: "upload", file: writeValueFile(value) });
  }

  async uploadStream(chunks: AsyncIterable<Buffer>): Promise<Blob> {
    return this.ask({ kind: "upload", file: await streamValueFile(chunks) });
  }

  async download(objectId: string, signal?: AbortSignal): Promise<Encoded> {
    const file = await this.ask<ValueFile>({ kind: "download", objectId }, signal);
    try {
      return readValueFile(file);
    } finally {
      rmSync(file.path);
    }
  }

  storeItem(item: ItemRequest): Promise<unknown> {
    const stored = this.ask(item);
    // The generator may now compute for a long time without giving up the thread.
    this.link.flush();
    return stored;
  }

  openSession(listener: SessionListener): SessionWire {
    const { attempt } = this;
    this.listener = listener;
    return {
      send: (request) => this.link.send({ kind: "session", attempt, request }),
      close: () => this.link.send({ kind: "session", attempt }),
    };
  }

  receiveSession({ response, failure }: Extract<ToExecutor, { kind: "session" }>): void {
    if (failure) this.listener?.broken(errorOf(failure));
    else if (response) this.listener?.response(response);
  }

  /** The supervisor itself waits out an outage, so what it reports is final. */
  recover(error: unknown): Promise<void> {
    return Promise.reject(error);
  }

  close(): void {
    this.listener = undefined;
  }

  private async ask<Response>(request: ApiRequest, signal?: AbortSignal): Promise<Response> {
    const [call, { attempt }] = [calls++, this];
    this.link.send({ kind: "call", attempt, call, request });
    try {
      return (await this.reply(call, signal)).response as Response;
    } finally {
      if (signal?.aborted) this.link.send({ kind: "hang-up", attempt, call });
    }
  }

  private async reply(call: number, signal: AbortSignal | undefined): Promise<Reply> {
    const arrival = new Promise<Reply>((resolve) => awaitingReply.set(call, resolve));
    const reply = await unlessAborted(arrival, signal).finally(() => awaitingReply.delete(call));
    if (reply.failure) throw errorOf(reply.failure);
    return reply;
  }
}
