import type { IncomingMessage } from "node:http";
import {
  AbortMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  ListMultipartUploadsCommand,
  NoSuchKey,
} from "@aws-sdk/client-s3";
import { FleetError, quote } from "../../../core/errors.js";
import { type BlobStore, type Chunks, checkKey, checkRoundTrip, MAX_CHUNK_BYTES } from "./blob-store.js";
import { regroup } from "./regroup.js";
import { createS3Client, SILENCE_MS } from "./s3-client.js";
import { type S3Object, upload } from "./s3-upload.js";

/** How compatible stores say that they are full. S3 itself never is. */
const FULL = new Set(["QuotaExceeded", "XMinioStorageFull", "XMinioAdminBucketQuotaExceeded"]);

/**
 * A blob is the object `<prefix>/<key>`. The credentials need s3:GetObject, PutObject, DeleteObject,
 * AbortMultipartUpload, ListBucketMultipartUploads, and ListBucket, without which S3 does not say that a key is missing.
 */
export class S3Store implements BlobStore {
  readonly #location: string;
  readonly #bucket: string;
  readonly #prefix: string[];
  readonly #client;

  constructor(location: string) {
    const [bucket = "", ...prefix] = location.slice("s3://".length).split("/");
    if (!/^[\w.-]{3,255}$/.test(bucket) || prefix.some((part) => part === "." || part === "..")) {
      throw new FleetError("BAD_CONFIGURATION", `${quote(location)} is not of the form s3://BUCKET[/PREFIX].`);
    }
    this.#location = location;
    this.#bucket = bucket;
    this.#prefix = prefix.filter(Boolean);
    this.#client = createS3Client();
  }

  async write(key: string, chunks: Chunks): Promise<void> {
    await upload(this.#client, this.#objectOf(key), chunks, this.#fail);
  }

  async *read(key: string): AsyncGenerator<Uint8Array> {
    for await (const { pieces } of regroup(this.#download(key), MAX_CHUNK_BYTES)) yield Buffer.concat(pieces);
  }

  async remove(key: string): Promise<void> {
    const object = this.#objectOf(key);
    const listing = new ListMultipartUploadsCommand({ Bucket: object.Bucket, Prefix: object.Key });
    const { Uploads = [] } = await this.#client.send(listing).catch(this.#fail);
    for (const { UploadId } of Uploads.filter(({ Key }) => Key === object.Key)) {
      await this.#client.send(new AbortMultipartUploadCommand({ ...object, UploadId })).catch((error: Error) => {
        if (error.name !== "NoSuchUpload") this.#fail(error);
      });
    }
    await this.#client.send(new DeleteObjectCommand(object)).catch(this.#fail);
  }

  check(): Promise<void> {
    return checkRoundTrip(this, this.#location);
  }

  close(): void {
    this.#client.destroy();
  }

  /** A download that breaks off, or that a slow reader leaves idle, goes on from where it was while that gains bytes. */
  async *#download(key: string): AsyncGenerator<Uint8Array> {
    const object = this.#objectOf(key);
    let version: string | undefined;
    for (let position = 0; ; ) {
      const from = position;
      const rest = from === 0 ? {} : { Range: `bytes=${from}-`, IfMatch: version };
      const response = await this.#client.send(new GetObjectCommand({ ...object, ...rest })).catch((error: unknown) => {
        if (!(error instanceof NoSuchKey)) this.#fail(error);
        throw new FleetError("OBJECT_LOST", `The blob ${key} is not in ${this.#location}.`);
      });
      version = response.ETag;
      const body = response.Body as IncomingMessage;
      // The client's own timeout ends when the headers arrive.
      if (!body.complete) body.setTimeout(SILENCE_MS, () => body.destroy(new Error("the download stalled")));
      try {
        for await (const chunk of body as AsyncIterable<Buffer>) {
          position += chunk.length;
          yield chunk;
        }
        return;
      } catch (error) {
        if (position - from === response.ContentLength) return;
        if (position === from) this.#fail(error);
      }
    }
  }

  #objectOf(key: string): S3Object {
    checkKey(key);
    return { Bucket: this.#bucket, Key: [...this.#prefix, key].join("/") };
  }

  readonly #fail = (error: unknown): never => {
    const { name, message, code } = error as NodeJS.ErrnoException;
    const advice = name === "CredentialsProviderError" ? " Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY." : "";
    throw new FleetError(
      FULL.has(name) ? "STORE_FULL" : "UNAVAILABLE",
      `Cannot use the blob store ${this.#location} (${code ?? name}: ${message}).${advice}`,
      { cause: error },
    );
  };
}
