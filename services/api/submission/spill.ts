import { belongsInBlob } from "../../../core/limits.js";
import { Turnstile } from "../../../core/signals.js";
import { sizeOf } from "../../../core/values/codec.js";
import { blobToProto, bytesOf } from "../../../core/values/stored.js";
import { fromLiteral } from "../../../core/values/wire.js";
import type { Value } from "../../../proto/gen/index.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { writeBlob } from "../../store/object-blobs.js";

/** Sorts the literal values of a request into those for Redis and those for the blob store. */
export class Spill {
  /** What the values that stay will take in Redis. */
  inlineBytes = 0;
  private readonly large: Value[] = [];

  /** Takes the values of one task or put. */
  add(values: readonly Value[]): void {
    let inline = 0;
    for (const value of values) {
      const literal = fromLiteral(value);
      const size = literal ? sizeOf(literal) : 0;
      if (belongsInBlob(size, inline)) this.large.push(value);
      else inline += size;
    }
    this.inlineBytes += inline;
  }

  /** Writes the large values, and turns each into an upload, in place. */
  async write(store: NamespaceStore): Promise<void> {
    if (this.large.length === 0) return;
    const turnstile = new Turnstile(32);
    const upload = async (value: Value) => {
      const literal = fromLiteral(value);
      if (!literal) return;
      value.upload = blobToProto(await writeBlob(store, literal.encoding, [bytesOf(literal)]));
      value.json = value.raw = value.cbor = undefined;
    };
    await Promise.all(this.large.map((value) => turnstile.pass(() => upload(value))));
  }
}
