import { FleetError, hasReason } from "../../../core/errors.js";
import { type ObjectId, parseId, putId } from "../../../core/ids.js";
import { after, unlessAborted } from "../../../core/signals.js";
import { blobToProto, bytesOf, encodingFromProto, PROTO_ENCODING } from "../../../core/values/stored.js";
import { chunksOf } from "../../../core/values/wire.js";
import type {
  DownloadRequest,
  DownloadResponse,
  Result,
  UploadRequest,
  UploadResponse,
  WaitRequest,
  WaitResponse,
} from "../../../proto/gen/index.js";
import { readBlob, writeBlob } from "../../store/object-blobs.js";
import type { CallContext } from "../namespace.js";
import { awaitValue, collect } from "../objects/await.js";
import { free, parseObjectIds } from "../objects/free.js";
import { missingObject } from "../objects/missing.js";
import { rebuild } from "../objects/rebuild.js";
import { Interest } from "../objects/result-hub.js";
import { forCaller, loadValue, ReplyResults } from "../objects/results.js";
import { submit } from "../submission/submit.js";
import type { Handlers } from "./handler.js";
import { parentOf } from "./task-service.js";

const CONVERTIBLE_BYTES = 256 * 1024 * 1024;

export const objectService: Handlers<"ObjectService"> = {
  Put: {
    role: "submit",
    async unary(context, { value, parentId, index = 0 }) {
      const parent = context.task?.id ?? parentOf(parentId);
      await submit(context, { parent, tasks: [], puts: [{ index, value }], atomic: true });
      return { objectId: putId(parent, index) };
    },
  },
  Upload: { role: "submit", clientStream: upload },
  Get: {
    role: "read",
    async unary(context, { objectIds, acceptCbor = false }) {
      return { results: await getResults(context, parseObjectIds(objectIds), acceptCbor) };
    },
  },
  Download: { role: "read", serverStream: download },
  Wait: { role: "read", unary: wait },
  Free: {
    role: "submit",
    async unary(context, { objectIds }) {
      await free(context, parseObjectIds(objectIds));
      return {};
    },
  },
};

export async function getResults(context: CallContext, ids: ObjectId[], acceptCbor: boolean): Promise<Result[]> {
  const reply = new ReplyResults(acceptCbor);
  const subscribe = (interest: Interest) => interest.add(ids).then(() => new Set(ids).size);
  await collect(context.namespace, context.signal, subscribe, (id, answer) => reply.take(id, answer));
  return reply.finish(context, ids);
}

async function upload({ namespace }: CallContext, requests: AsyncIterable<UploadRequest>): Promise<UploadResponse> {
  const messages = requests[Symbol.asyncIterator]();
  const first = await messages.next();
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let next = first; !next.done; next = await messages.next()) if (next.value.chunk) yield next.value.chunk;
  }
  const encoding = encodingFromProto(first.done ? undefined : first.value.encoding);
  return { blob: blobToProto(await writeBlob(namespace.store, encoding, chunks())) };
}

async function* download(context: CallContext, request: DownloadRequest): AsyncGenerator<DownloadResponse> {
  const { namespace, signal } = context;
  const id = parseId(request.objectId ?? "", "An object ID");
  const stored = await awaitValue(namespace, id, signal);
  if (stored.kind === "inline" || (stored.blob.encoding === "cbor" && !request.acceptCbor)) {
    if (stored.kind === "blob" && stored.blob.sizeBytes > CONVERTIBLE_BYTES) {
      throw new FleetError("NOT_JSON", "The value is too large to convert to JSON. Set accept_cbor.");
    }
    const value = forCaller(await loadValue(context, id), request.acceptCbor ?? false);
    const bytes = bytesOf(value);
    yield { start: { encoding: PROTO_ENCODING[value.encoding], sizeBytes: bytes.length } };
    for (const chunk of chunksOf(bytes)) yield { chunk };
    return;
  }
  const { blob } = stored;
  async function* send(): AsyncGenerator<DownloadResponse> {
    yield { start: { encoding: PROTO_ENCODING[blob.encoding], sizeBytes: blob.sizeBytes } };
    for await (const data of readBlob(namespace.store, blob)) yield { chunk: bytesOf({ encoding: "raw", data }) };
  }
  try {
    yield* send();
  } catch (error) {
    if (!hasReason(error, "OBJECT_LOST")) throw error;
    await rebuild(namespace, id, blob, signal);
    yield* send();
  }
}

async function wait({ namespace, signal }: CallContext, request: WaitRequest): Promise<WaitResponse> {
  const ids = parseObjectIds(request.objectIds);
  const distinct = new Set(ids).size;
  const count = request.count || Math.min(1, distinct);
  if (count > distinct) throw new FleetError("INVALID_ARGUMENT", `Cannot wait for ${count} of ${distinct} objects.`);
  const ready = new Set<ObjectId>();
  let [end, fail, cancelTimer] = [() => {}, (_error: unknown) => {}, () => {}];
  const ended = new Promise<void>((resolve, reject) => {
    [end, fail] = [resolve, reject];
  });
  let allRead = false;
  const interest = new Interest(namespace.results, {
    values: false,
    failed: fail,
    answer(id, answer) {
      if (answer !== "?ready") fail(missingObject(id, answer === "?gone"));
      if (ready.add(id).size >= count && allRead) end();
    },
  });
  // The first reading is finished whatever the count and the time, so that the reply has all that is ready now.
  void interest.add(ids).then(() => {
    allRead = true;
    if (ready.size >= count) end();
    else if (request.timeoutMs !== undefined && interest.size > 0) cancelTimer = after(request.timeoutMs, end);
  });
  try {
    await unlessAborted(ended, signal);
  } finally {
    cancelTimer();
    interest.close();
  }
  return { ready: ids.filter((id) => ready.has(id)), pending: ids.filter((id) => !ready.has(id)) };
}
