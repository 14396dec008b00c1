import { deepStrictEqual } from "node:assert";
import { createHash, randomBytes } from "node:crypto";
import { byRef, getStream, putStream } from "taskfleet";
import { memoryOf } from "../fleet.js";
import { startS3 } from "../s3.js";
import { type Figures, MB, type Probe } from "./probe.js";
import { copyStream, lengthOf } from "./tasks.js";

const SIZE_MB = 2048;

/** 2 GB through SeaweedFS: up and down through a gateway, copied by a task as a stream, and given to a task whole. */
export const s3: Probe = async (start) => {
  const store = await startS3();
  try {
    const fleet = await start({
      blobs: store.location,
      env: store.env,
      workers: [["--cpus", "1", "--executor-memory", "4GB"]],
    });
    const [sent, received, block] = [createHash("sha256"), createHash("sha256"), randomBytes(MB)];
    function* pieces() {
      for (let n = 0; n < SIZE_MB; n++) {
        const piece = Buffer.from(block);
        piece.writeUInt32BE(n);
        sent.update(piece);
        yield piece;
      }
    }
    const original = await putStream(pieces());
    const { copy } = await copyStream.run(byRef(original));
    for await (const piece of getStream(copy)) received.update(piece);
    deepStrictEqual(received.digest("hex"), sent.digest("hex"));
    const figures: Figures = { "executor that copies it as a stream, peak MB": fleet.executorPeak() / MB };

    // The supervisor kept the copy that it uploaded, which has the same bytes. A new one has to fetch them.
    figures["supervisor that relays and uploads it, peak MB"] = memoryOf(fleet.pids().supervisor, "VmHWM") / MB;
    await fleet.killAndRestart("worker");
    deepStrictEqual(await lengthOf.run(original), SIZE_MB * MB);
    const { gateway, supervisor, redis } = fleet.pids();
    const peaks = {
      "supervisor that fetches it": supervisor,
      gateway,
      Redis: redis,
      client: [process.pid],
      "executor that takes it as a Buffer": fleet.pids().executor,
    };
    for (const [name, pids] of Object.entries(peaks)) figures[`${name}, peak MB`] = memoryOf(pids, "VmHWM") / MB;
    return figures;
  } finally {
    await store.stop();
  }
};
