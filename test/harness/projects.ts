// Users' projects, and a registry for their packages.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";

/** Contents by path. Objects are written as JSON. */
export type Files = Record<string, string | object>;

export function writeFiles(folder: string, files: Files): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

/** Returns a function that writes files into a new folder, whose name needs escaping in a URL. */
export function scratchFolders(): (files: Files) => string {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "taskfleet-project-")));
  afterAll(() => rmSync(scratch, { recursive: true }));
  return (files) => writeFiles(mkdtempSync(join(scratch, "my #é ")), files);
}

/** A package's files, as a project has them once it is installed. */
export function installed(name: string, files: Files, manifest = {}): Files {
  const all = { "package.json": { name, version: "1.2.3", ...manifest }, ...files };
  return Object.fromEntries(Object.entries(all).map(([file, content]) => [`node_modules/${name}/${file}`, content]));
}

/** An npm registry on loopback. Each package's files include its package.json. */
export async function startRegistry(packages: Files[]) {
  const home = mkdtempSync(join(tmpdir(), "taskfleet-registry-"));
  const responses = new Map<string, Buffer | { name: string; versions: Record<string, object> }>();
  const requests: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    requests.push(url);
    const body = responses.get(decodeURIComponent(url));
    response.writeHead(body ? 200 : 404).end(Buffer.isBuffer(body) ? body : JSON.stringify(body ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  for (const [at, files] of packages.entries()) {
    const manifest = files["package.json"] as { name: string; version: string };
    writeFiles(join(home, `${at}/package`), files);
    const tarball = execFileSync("tar", ["-czf", "-", "package"], { cwd: join(home, `${at}`) });
    const dist = { tarball: `${origin}/${at}.tgz`, shasum: createHash("sha1").update(tarball).digest("hex") };
    const { versions = {} } = (responses.get(`/${manifest.name}`) ?? {}) as { versions?: object };
    responses.set(`/${at}.tgz`, tarball);
    responses.set(`/${manifest.name}`, {
      name: manifest.name,
      versions: { ...versions, [manifest.version]: { ...manifest, dist } },
    });
  }
  afterAll(() => {
    server.close();
    rmSync(home, { recursive: true });
  });

  const settings = {
    registry: origin,
    cache: join(home, "cache"),
    userconfig: join(home, "npmrc"),
    noproxy: "127.0.0.1",
  };
  // npm reads its variables in either case, so both are overridden.
  const variables = Object.entries(settings).flatMap(([name, value]) => [
    [`npm_config_${name}`, value],
    [`NPM_CONFIG_${name.toUpperCase()}`, value],
  ]);
  return { requests, env: Object.fromEntries(variables) as Record<string, string> };
}
