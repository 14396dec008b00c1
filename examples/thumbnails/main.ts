// Makes three sizes of each image in a folder, and one manifest. Workers need no access to either folder.
//   taskfleet dev examples/thumbnails/tasks.ts
//   node dist/examples/thumbnails/generate.js /tmp/photos 2000
//   node dist/examples/thumbnails/main.js /tmp/photos /tmp/thumbnails
import { createReadStream } from "node:fs";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { putStream } from "taskfleet";
import { thumbnails } from "./tasks.js";

const [from = "photos", to = "thumbnails"] = process.argv.slice(2);
const names = (await readdir(from)).sort();
await mkdir(to, { recursive: true });

async function* uploads() {
  for (const name of names) yield await putStream(createReadStream(join(from, name)));
}

const manifest = [];
for await (const { index, value, error } of thumbnails.map(uploads(), { ordered: true, settled: true })) {
  const name = names[index];
  if (error) {
    manifest.push({ name, error: error.message });
    continue;
  }
  const sizes = value.map(async ({ width, height, bytes }) => {
    const file = `${name}-${width}.jpg`;
    await writeFile(join(to, file), await bytes.get());
    return { width, height, file };
  });
  manifest.push({ name, sizes: await Promise.all(sizes) });
}

await writeFile(join(to, "manifest.json"), JSON.stringify(manifest, null, 2));
console.log(`${manifest.length} images, of which ${manifest.filter((entry) => entry.error).length} failed`);
