import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { FleetError } from "../../core/errors.js";
import { checkLimit, LIMITS } from "../../core/limits.js";
import { checkName, checkNamespace } from "../../core/names.js";
import type { Role } from "../../core/roles.js";
import { checkSecret, checkTokenId, digestOf, tokenIdOf } from "../../core/tokens.js";
import { Dialer } from "./connection.js";
import { FLEET_TAG, Shard, type ShardOptions } from "./shard.js";

export interface TokenRecord {
  id: string;
  /** The SHA-256 of its secret. */
  digest: string;
  namespace: string;
  role: Role;
  name: string;
  createdAtMs: number;
}

const TOKENS = `tf:{${FLEET_TAG}}:tokens`;
/** Beside the tokens, a field that every change sets anew. A counter could repeat itself after a restored backup. */
const VERSION = "version";

/** The tokens of all namespaces: one hash, by token ID. */
export class TokenTable {
  constructor(private readonly shard: Shard) {}

  /** Null until the first change. */
  version(): Promise<string | null> {
    return this.shard.redis.hget(TOKENS, VERSION);
  }

  async read(): Promise<{ version: string | null; tokens: TokenRecord[] }> {
    const { [VERSION]: version = null, ...records } = await this.shard.redis.hgetall(TOKENS);
    return { version, tokens: Object.values(records).map(parse) };
  }

  async list(namespace: string): Promise<TokenRecord[]> {
    const tokens = (await this.read()).tokens.filter((token) => token.namespace === namespace);
    return tokens.sort((a, b) => a.createdAtMs - b.createdAtMs);
  }

  /** Safe to repeat. */
  async create(namespace: string, role: Role, name: string, secret: string): Promise<TokenRecord> {
    if (name !== "") checkName(name, "A token's name");
    const digest = digestOf(checkSecret(secret));
    const id = tokenIdOf(digest);
    const others = (await this.list(checkNamespace(namespace))).filter((token) => token.id !== id);
    checkLimit(others.length + 1, LIMITS.tokensPerNamespace, "Tokens in one namespace");
    const record: TokenRecord = { id, digest, namespace, role, name, createdAtMs: Date.now() };
    const stored = parse((await this.change(id, JSON.stringify(record))) as string);
    if (stored.digest === digest && stored.namespace === namespace && stored.role === role) return stored;
    throw new FleetError("ALREADY_EXISTS", "That secret is already a token with another namespace or role.");
  }

  /** Returns whether the namespace had this token. Safe to repeat. */
  async revoke(namespace: string, given: string): Promise<boolean> {
    const id = checkTokenId(given);
    const stored = await this.shard.replicated((redis) => redis.hget(TOKENS, id));
    if (stored === null || parse(stored).namespace !== namespace) return false;
    await this.change(id, "");
    return true;
  }

  /** For a table from `openTokenTable`. */
  close(): void {
    this.shard.close();
  }

  private change(id: string, record: string): Promise<unknown> {
    const script = readFileSync(new URL("lua/standalone/change-token.lua", import.meta.url));
    return this.shard.replicated((redis) => redis.eval(script, 1, TOKENS, id, record, randomUUID()));
  }
}

/** The table alone, with no blob store. */
export async function openTokenTable(redisUrl: string, options: ShardOptions): Promise<TokenTable> {
  return new TokenTable(await Shard.open(new Dialer(redisUrl), FLEET_TAG, options));
}

function parse(text: string): TokenRecord {
  return JSON.parse(text) as TokenRecord;
}
