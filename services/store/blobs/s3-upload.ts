import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import { FleetError } from "../../../core/errors.js";
import { formatSize } from "../../../core/units.js";
import { awaitedLater } from "./awaited-later.js";
import type { Chunks } from "./blob-store.js";
import { regroup } from "./regroup.js";

export interface S3Object {
  Bucket: string;
  Key: string;
}

const PART_BYTES = 8 * 2 ** 20;
const PARTS_IN_FLIGHT = 2;
/** S3's own limit. */
const MAX_PARTS = 10_000;

/**
 * Streams `chunks` into an object: in one request if they are less than a part, else in a multipart upload that is
 * aborted on failure. Errors from S3 go through `fail`, and those of the producer do not.
 */
export async function upload(
  client: S3Client,
  object: S3Object,
  chunks: Chunks,
  fail: (error: unknown) => never,
): Promise<void> {
  let UploadId: string | undefined;
  let whole: Buffer = Buffer.alloc(0);
  const parts: Promise<CompletedPart>[] = [];
  // Reused in turn: fresh buffers would pile up faster than they are collected.
  const buffers: Buffer[] = [];
  try {
    for await (const { pieces, sizeBytes } of regroup(chunks, PART_BYTES)) {
      if (parts.length === 0 && sizeBytes < PART_BYTES) {
        whole = Buffer.concat(pieces);
        continue;
      }
      if (parts.length === MAX_PARTS) {
        throw new FleetError("LIMIT_EXCEEDED", `An object in S3 can be at most ${formatSize(MAX_PARTS * PART_BYTES)}.`);
      }
      UploadId ??= (await client.send(new CreateMultipartUploadCommand(object)).catch(fail)).UploadId;
      await parts.at(-PARTS_IN_FLIGHT);
      const buffer = (buffers[parts.length % PARTS_IN_FLIGHT] ??= Buffer.allocUnsafeSlow(PART_BYTES));
      let offset = 0;
      for (const piece of pieces) {
        buffer.set(piece, offset);
        offset += piece.length;
      }
      const PartNumber = parts.length + 1;
      const command = new UploadPartCommand({ ...object, UploadId, PartNumber, Body: buffer.subarray(0, sizeBytes) });
      parts.push(awaitedLater(client.send(command).then(({ ETag }) => ({ PartNumber, ETag }), fail)));
    }
    if (parts.length === 0) {
      await client.send(new PutObjectCommand({ ...object, Body: whole })).catch(fail);
    } else {
      const MultipartUpload = { Parts: await Promise.all(parts) };
      await client.send(new CompleteMultipartUploadCommand({ ...object, UploadId, MultipartUpload })).catch(fail);
    }
  } catch (error) {
    // A part that arrived after the abort would be kept. What cannot be aborted now is left to `remove`.
    await Promise.allSettled(parts);
    if (UploadId) await client.send(new AbortMultipartUploadCommand({ ...object, UploadId })).catch(() => {});
    throw error;
  }
}
