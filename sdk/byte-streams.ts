// Bytes that go in and out a piece at a time, so that no process has to hold them whole.
import { FleetError } from "../core/errors.js";
import { bytesOf } from "../core/values/stored.js";
import { chunksOf } from "../core/values/wire.js";
import { currentClient } from "./connect.js";
import { wait } from "./objects.js";
import { Ref } from "./ref.js";

/**
 * Stores a stream's bytes as one Buffer, and resolves when they are on disk. A stream can be read only once, so if the
 * gateway is lost meanwhile this rejects with UNAVAILABLE, and nothing is stored.
 */
export async function putStream(source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<Ref<Buffer>> {
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const data of source) {
      if (!(data instanceof Uint8Array)) {
        throw new FleetError("INVALID_ARGUMENT", `putStream() takes a stream of bytes, not of ${typeof data}s.`);
      }
      // Copied, since a chunk may still be waiting to be sent when the source fills its buffer again.
      for (const chunk of chunksOf(bytesOf({ encoding: "raw", data }))) yield Buffer.from(chunk);
    }
  }
  const client = currentClient();
  const reference = new Ref<Buffer>(await client.putWire({ upload: await client.transport.uploadStream(chunks()) }));
  reference.isReady = true;
  return reference;
}

/**
 * Waits for a Buffer, and gives its bytes in pieces. They are checked as a whole, so trust them only once the stream has
 * ended well. If it breaks after its first piece it throws, and must be read again from the start.
 */
export async function* getStream(
  reference: Ref<Buffer>,
  { signal }: { signal?: AbortSignal } = {},
): AsyncGenerator<Buffer> {
  await wait([reference], { signal });
  const { transport } = currentClient();
  const request = { objectId: reference.id, acceptCbor: true };
  for (let begun = false; ; ) {
    try {
      for await (const { start, chunk } of transport.stream("ObjectService", "Download", request, signal)) {
        if (start && begun) {
          throw new FleetError("UNAVAILABLE", `Object ${reference.id} was corrupt and is now mended. Read it again.`);
        }
        if (start && start.encoding !== "ENCODING_RAW") {
          throw new FleetError("INVALID_ARGUMENT", `Object ${reference.id} is not a Buffer. Read it with get().`);
        }
        if (!chunk) continue;
        begun = true;
        yield chunk;
      }
      return;
    } catch (error) {
      if (begun) throw error;
      await transport.recover(error, signal);
    }
  }
}
