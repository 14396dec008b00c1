// Bundles the dashboard's page into dist/, with the licences of the libraries that it contains.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const outdir = "dist/services/dashboard/public";

const { metafile } = await build({
  entryPoints: ["main.tsx", "index.html", "icon.svg"].map((file) => `services/dashboard/app/${file}`),
  loader: { ".html": "copy", ".svg": "copy" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  legalComments: "none",
  metafile: true,
});

const packages = Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
const notices = [...new Set(packages)].sort().flatMap((folder) =>
  readdirSync(folder)
    .filter((file) => /^licen[cs]e/i.test(file))
    .map((file) => `## ${basename(folder)}\n\n${readFileSync(join(folder, file), "utf8")}`),
);
writeFileSync(join(outdir, "licenses.txt"), notices.join("\n"));
