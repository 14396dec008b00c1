// Writes COUNT images for main.ts, the middle one cut short as by a broken download.
//   node dist/examples/thumbnails/generate.js FOLDER [COUNT]
import { randomBytes } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import sharp from "sharp";

const [folder = "photos", count = "2000"] = process.argv.slice(2);
await mkdir(folder, { recursive: true });
for (let n = 0; n < Number(count); n++) {
  const colours = sharp(randomBytes(16 * 12 * 3), { raw: { width: 16, height: 12, channels: 3 } });
  const image = await colours.resize(1024).jpeg().toBuffer();
  await writeFile(join(folder, `${n}.jpg`), n === Number(count) >> 1 ? image.subarray(0, 2000) : image);
}
