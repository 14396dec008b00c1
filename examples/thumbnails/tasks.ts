import sharp from "sharp";
import { putStream, task } from "taskfleet";

const WIDTHS = [64, 256, 640];

/** The result holds Refs. A small Buffer that is returned or `put` is kept in Redis; `putStream` never does that. */
export const thumbnails = task("thumbnails", { timeout: "1m" }, (image: Buffer) =>
  Promise.all(
    WIDTHS.map(async (width) => {
      const { data, info } = await sharp(image).resize(width).jpeg().toBuffer({ resolveWithObject: true });
      return { width, height: info.height, bytes: await putStream([data]) };
    }),
  ),
);
