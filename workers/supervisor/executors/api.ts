import { linkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FleetError } from "../../../core/errors.js";
import { failureOf } from "../../../core/failure.js";
import { parseId } from "../../../core/ids.js";
import { parseSpec } from "../../../core/tasks/stored-spec.js";
import { blobToProto, bytesOf } from "../../../core/values/stored.js";
import type { SessionRequest } from "../../../proto/gen/index.js";
import { handlerForTasks } from "../../../services/api/handlers/index.js";
import type { CallContext, Namespace } from "../../../services/api/namespace.js";
import { awaitValue } from "../../../services/api/objects/await.js";
import { Session } from "../../../services/api/session.js";
import type { ApiMessage, ApiRequest, ValueFile } from "../../link/messages.js";
import type { ObjectCache } from "../object-cache.js";
import type { Attempt } from "../work.js";
import { ItemWriter } from "./item-writer.js";
import type { ExecutorProcess } from "./process.js";

const OVER = new FleetError("ABORTED", "The call is over.");

/** Serves the API to one attempt, with the same handlers as a gateway's and every write fenced. */
export class ExecutorApi {
  private readonly context: Omit<CallContext, "signal">;
  private readonly items: ItemWriter;
  private readonly over = new AbortController();
  private session: { session: Session; end: AbortController } | undefined;
  private readonly calls = new Map<number, { end: AbortController; replies?: AsyncIterator<unknown> }>();

  constructor(
    private readonly attempt: Attempt,
    private readonly executor: ExecutorProcess,
    private readonly cache: ObjectCache,
    namespace: Namespace,
    node: string,
  ) {
    const { rebuilds = attempt.id, depth = 0 } = parseSpec(attempt.claimed[2])[3] ?? {};
    const fence = { key: attempt.key, node, token: attempt.work.claim.token };
    this.items = new ItemWriter(attempt, fence, namespace, cache);
    this.context = {
      namespace,
      task: {
        id: rebuilds,
        fence,
        version: attempt.profile.version,
        runtimeEnv: attempt.profile.runtimeEnv,
        priority: attempt.profile.priority,
        depth,
      },
    };
  }

  receive(message: ApiMessage): void {
    switch (message.kind) {
      case "session":
        return message.request ? this.toSession(message.request) : this.closeSession();
      case "call":
        return void this.reply(message.call, () => this.open(message.call, message.request));
      case "next":
        return void this.reply(message.call, () => this.next(message.call));
      case "hang-up":
        return this.hangUp(message.call);
    }
  }

  drained(): void {
    this.session?.session.drained();
  }

  close(): void {
    this.over.abort(OVER);
    this.closeSession();
    for (const call of this.calls.keys()) this.hangUp(call);
  }

  private toSession(request: SessionRequest): void {
    if (!this.session) {
      const [attempt, end] = [this.attempt.handle, new AbortController()];
      const session = new Session(
        { ...this.context, signal: end.signal },
        {
          send: (response) => this.executor.send({ kind: "session", attempt, response }),
          // The SDK's own window bounds what it sends.
          throttle: () => {},
          fail: (error) =>
            end.signal.aborted || this.executor.send({ kind: "session", attempt, failure: failureOf(error) }),
        },
      );
      this.session = { session, end };
    }
    this.session.session.receive(request);
  }

  private closeSession(): void {
    this.session?.end.abort(OVER);
    this.session?.session.close();
    this.session = undefined;
  }

  private hangUp(call: number): void {
    this.calls.get(call)?.end.abort(OVER);
    this.calls
      .get(call)
      ?.replies?.return?.()
      .catch(() => {});
    this.calls.delete(call);
  }

  private async reply(call: number, answer: () => Promise<{ response?: unknown; ended?: boolean }>): Promise<void> {
    const reply = await answer().catch((error: unknown) => ({ failure: failureOf(error), ended: true }));
    this.executor.send({ kind: "reply", call, ...reply });
    if (reply.ended || !this.calls.get(call)?.replies) this.hangUp(call);
  }

  private async open(call: number, request: ApiRequest): Promise<{ response?: unknown; ended?: boolean }> {
    const end = new AbortController();
    const traceparent = request.kind === "rpc" ? request.traceparent : undefined;
    const context = { ...this.context, signal: end.signal, traceparent };
    this.calls.set(call, { end });
    if (request.kind === "download") return { response: await this.download(context, request.objectId, call) };
    if (request.kind === "upload") {
      return { response: blobToProto(await this.cache.upload(context.namespace, request.file, end.signal)) };
    }
    if (request.kind === "item") {
      await this.items.write(request, this.over.signal);
      return {};
    }
    const handler = handlerForTasks(request.service, request.method);
    if (handler && "unary" in handler) return { response: await handler.unary(context, request.request) };
    if (!handler || !("serverStream" in handler)) {
      throw new FleetError("PERMISSION_DENIED", `A task cannot call ${request.service}.${request.method}.`);
    }
    this.calls.set(call, { end, replies: handler.serverStream(context, request.request)[Symbol.asyncIterator]() });
    return this.next(call);
  }

  private async next(call: number): Promise<{ response?: unknown; ended?: boolean }> {
    const next = await this.calls.get(call)?.replies?.next();
    return !next || next.done ? { ended: true } : { response: next.value };
  }

  /** A link of the executor's own keeps the file, whatever the cache does next. */
  private async download({ namespace, signal }: CallContext, objectId: string, call: number): Promise<ValueFile> {
    const id = parseId(objectId, "An object ID");
    const path = join(this.executor.spool, `in-${call}`);
    const stored = await awaitValue(namespace, id, signal);
    if (stored.kind === "inline") {
      writeFileSync(path, bytesOf(stored.value));
      return { path, encoding: stored.value.encoding };
    }
    const { sha256, encoding } = stored.blob;
    this.cache.pin(sha256);
    try {
      await this.cache.fetch(namespace, id, stored.blob);
      const file = this.cache.fileOf(sha256);
      linkSync(file.path, path);
      return { ...file, path, encoding };
    } finally {
      this.cache.unpin(sha256);
    }
  }
}
