import { hash, randomBytes } from "node:crypto";
import { FleetError } from "./errors.js";

/** The prefix lets scanners for leaked secrets recognise one. */
export function newSecret(): string {
  return `tf_${randomBytes(32).toString("base64url")}`;
}

/** What is stored in a secret's place. Secrets are long and random, so a slow hash would add nothing. */
export function digestOf(secret: string): string {
  return hash("sha256", secret);
}

/** Names a token in lists and when it is revoked. It is no secret. */
export function tokenIdOf(digest: string): string {
  return digest.slice(0, 16);
}

/** The message never repeats the text. */
export function checkSecret(secret: string): string {
  if (/^[\w.~+/=-]{32,256}$/.test(secret)) return secret;
  throw new FleetError("INVALID_ARGUMENT", "A token is 32 to 256 letters, digits or any of _ . ~ + / = and -.");
}

/** The message never repeats the text, which may be the secret given by mistake. */
export function checkTokenId(id: string): string {
  if (/^[0-9a-f]{16}$/i.test(id)) return id.toLowerCase();
  throw new FleetError("MALFORMED_ID", "A token's ID is 16 hex digits, as `taskfleet token list` shows them.");
}
