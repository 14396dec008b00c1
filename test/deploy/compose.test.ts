import { existsSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { compose, output, renderCompose } from "../harness/manifests.js";

const folder = mkdtempSync(join(tmpdir(), "tf-compose-"));
afterAll(() => rmSync(folder, { recursive: true }));
const secrets = join(folder, ".env");

test("the secrets are random, private, and kept when the script runs again", () => {
  output("./make-secrets.sh", [secrets]);
  const text = readFileSync(secrets, "utf8");
  expect(new Set(text.match(/=[0-9a-f]{64}$/gm)).size).toBe(4);
  expect(statSync(secrets).mode & 0o777).toBe(0o600);
  output("./make-secrets.sh", [secrets]);
  expect(readFileSync(secrets, "utf8")).toBe(text);
});

test.skipIf(!compose)("the compose file needs secrets, publishes only on loopback, and mounts files that exist", () => {
  expect(() => renderCompose("/dev/null")).toThrow("run deploy/make-secrets.sh");
  output("./make-secrets.sh", [secrets]);
  const services = Object.values<{ ports?; volumes? }>(renderCompose(secrets).services);
  const published = services.flatMap(({ ports = [] }) => ports.map((port) => `${port.host_ip}:${port.published}`));
  expect(published).toEqual([7070, 7071, 16_686, 9090].map((port) => `127.0.0.1:${port}`));
  const mounts = services.flatMap(({ volumes = [] }) => volumes.filter(({ type }) => type === "bind"));
  expect(mounts.map(({ source }) => existsSync(source))).toEqual([true, true, true]);
});
