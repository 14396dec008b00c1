import fc from "fast-check";
import { expect, test } from "vitest";
import { parseRedisUrl, secretsIn } from "../../services/store/redis-url.js";

test.each([
  ["unix:///run/a b.sock", { topology: { kind: "socket", path: "/run/a b.sock" } }],
  [" REDIS://db.test\r\n", { topology: { kind: "single", server: { host: "db.test", port: 6379 }, db: 0 } }],
  ["redis://me:a:b@[::1]:7000/2", { username: "me", password: "a:b", topology: { server: { host: "::1" }, db: 2 } }],
  ["rediss://db.test?ca=/a+b.pem", { tls: { ca: "/a+b.pem" }, shown: "rediss://db.test" }],
  [
    "redis+sentinel://:one@a,b:1/main/3?sentinel-password=two",
    {
      topology: { sentinels: [{ port: 26_379 }, { port: 1 }], name: "main", db: 3 },
      password: "one",
      sentinelPassword: "two",
      shown: "redis+sentinel://a,b:1/main/3",
    },
  ],
  ["rediss+cluster://a:1,b:2", { topology: { kind: "cluster", seeds: [{ host: "a" }, { host: "b" }] }, tls: {} }],
])("%j is understood", (url, parsed) => {
  expect(parseRedisUrl(url)).toMatchObject(parsed);
});

test.each([
  ["localhost:6379", /must look like/],
  ["redis://a:1,b:2", /Several Redis hosts/],
  ["redis://secret@a", /:PASSWORD@/],
  ["redis://a?ca=ca.pem", /does not apply/],
  ["redis+sentinel://a", /primary's name/],
  ["redis+cluster://a/1", /only database 0/],
])("%s is refused with the cause", (url, message) => {
  expect(() => parseRedisUrl(url)).toThrow(message);
});

test("any password is read back if it is encoded, and is never shown even if it is not", () => {
  const passwords = fc
    .string({ unit: fc.constantFrom(..."/?#@%:&=1,é ".split("")) })
    .map((text) => `${text}hush${text}`);
  fc.assert(
    fc.property(passwords, (password) => {
      expect(secretsIn(`redis://:${encodeURIComponent(password)}@db.test`)).toContain(password);
      let shown = "";
      try {
        shown = parseRedisUrl(`redis+sentinel://me:${password}@db.test/main`).shown;
      } catch (error) {
        shown = String(error);
      }
      expect(shown).not.toContain("hush");
    }),
    { seed: 1, numRuns: 1000 },
  );
});
