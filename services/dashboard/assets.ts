// The dashboard's files, as the build left them.
import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { FleetError, quote } from "../../core/errors.js";

const TYPE_OF_FILE = new Map([
  ["index.html", "text/html"],
  ["main.js", "text/javascript"],
  ["main.css", "text/css"],
  ["icon.svg", "image/svg+xml"],
  ["licenses.txt", "text/plain"],
]);

export async function serveAsset(path: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const file = path.slice(1) || "index.html";
  const type = TYPE_OF_FILE.get(file);
  if (!type) throw new FleetError("NOT_FOUND", `There is nothing at ${quote(path)}. The dashboard is at /.`);
  const content = await readFile(new URL(`public/${file}`, import.meta.url));
  const etag = `"${hash("sha256", content, "base64url")}"`;
  const headers = { etag, "cache-control": "no-cache", "content-type": `${type}; charset=utf-8` };
  if (request.headers["if-none-match"] === etag) response.writeHead(304, headers).end();
  else response.writeHead(200, headers).end(content);
}
