import { setTimeout as sleep } from "node:timers/promises";
import { FleetError } from "../../core/errors.js";
import { checkNamespace, DEFAULT_NAMESPACE } from "../../core/names.js";
import { allows, type Role } from "../../core/roles.js";
import { unlessAborted } from "../../core/signals.js";
import { digestOf } from "../../core/tokens.js";
import type { Store } from "../store/store.js";
import type { TokenRecord } from "../store/tokens.js";

/** What a request says about itself, whether it came by gRPC or by HTTP. */
export interface Credentials {
  /** `Bearer SECRET` */
  authorization: string | undefined;
  /** Default: the token's. */
  namespace: string | undefined;
}

export interface Caller {
  namespace: string;
  role: Role;
  /** None on a gateway that asks for none. */
  token: TokenRecord | undefined;
}

const POLL_MS = 1000;
/** However many unknown tokens arrive, they cost Redis one small read in this time. */
const LOOKUP_GAP_MS = 50;
const LOOKUP_MS = 2000;

/** Decides who is calling, from a copy of the token table that it keeps fresh. It knows no transport. */
export class Authenticator {
  private byDigest = new Map<string, TokenRecord>();
  private version: string | null | undefined;
  private lookup: Promise<void> | undefined;
  private readonly listeners = new Set<() => void>();
  private readonly stopping = new AbortController();

  /** `required` turns true at the first token, and never back: revoking the last one opens nothing. */
  private constructor(
    private readonly store: Store,
    private required: boolean,
  ) {}

  static async start(store: Store, required: boolean): Promise<Authenticator> {
    const authenticator = new Authenticator(store, required);
    await authenticator.refresh();
    authenticator.poll().catch(() => {});
    return authenticator;
  }

  get hasTokens(): boolean {
    return this.byDigest.size > 0;
  }

  get requiresToken(): boolean {
    return this.required;
  }

  /** Throws UNAUTHENTICATED or PERMISSION_DENIED. It waits for Redis only for a token that it has not seen. */
  async admit({ authorization, namespace }: Credentials, needed: Role): Promise<Caller> {
    const token = authorization === undefined ? undefined : await this.find(authorization);
    const caller = {
      namespace: token?.namespace ?? namespace ?? DEFAULT_NAMESPACE,
      role: token?.role ?? "admin",
      token,
    };
    const lapse = this.lapseOf(caller);
    if (lapse) throw lapse;
    if (namespace !== undefined && checkNamespace(namespace) !== caller.namespace) {
      throw new FleetError(
        "PERMISSION_DENIED",
        `This token is for the namespace ${caller.namespace}, not ${namespace}.`,
      );
    }
    if (allows(caller.role, needed)) return caller;
    throw new FleetError("PERMISSION_DENIED", `This needs the role ${needed}, and the token has ${caller.role}.`);
  }

  /** Why a caller that was admitted would not be now, if so. */
  lapseOf({ token }: Caller): FleetError | undefined {
    if (token) {
      const now = this.byDigest.get(token.digest);
      return now?.namespace === token.namespace && now.role === token.role ? undefined : unknownToken();
    }
    if (!this.required) return undefined;
    return new FleetError(
      "UNAUTHENTICATED",
      "This gateway needs a token. Set TASKFLEET_TOKEN, or send `authorization: Bearer TOKEN`.",
    );
  }

  /** Whoever holds streams open asks `lapseOf` about each when this calls. Returns the function that ends the calls. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  stop(): void {
    this.stopping.abort();
  }

  private async find(authorization: string): Promise<TokenRecord> {
    const secret = /^bearer +(\S+) *$/i.exec(authorization)?.[1];
    if (!secret) throw new FleetError("UNAUTHENTICATED", "The authorization header must be `Bearer TOKEN`.");
    // Looking up the digest leaks, by its timing, nothing that helps to guess a secret.
    const digest = digestOf(secret);
    if (!this.byDigest.has(digest)) await this.lookAgain();
    const token = this.byDigest.get(digest);
    if (token) return token;
    throw unknownToken();
  }

  /** Resolves after a reading that began after this call, so a token works as soon as it has been made. */
  private lookAgain(): Promise<void> {
    this.lookup ??= sleep(LOOKUP_GAP_MS).then(async () => {
      this.lookup = undefined;
      try {
        if (this.store.isReady) return await unlessAborted(this.refresh(), AbortSignal.timeout(LOOKUP_MS));
      } catch {
        // The client tries again, as it does while Redis is known to be down.
      }
      throw new FleetError("UNAVAILABLE", "The gateway cannot reach Redis to look up the token. It keeps trying.");
    });
    return this.lookup;
  }

  private async poll(): Promise<void> {
    for (;;) {
      await sleep(POLL_MS, undefined, { signal: this.stopping.signal });
      await this.refresh().catch((err: unknown) => this.store.log.debug({ err }, "could not read the tokens"));
    }
  }

  private async refresh(): Promise<void> {
    if ((await this.store.tokens.version()) === this.version) return;
    const { version, tokens } = await this.store.tokens.read();
    this.version = version;
    this.byDigest = new Map(tokens.map((token) => [token.digest, token]));
    this.required ||= tokens.length > 0;
    for (const listener of this.listeners) listener();
  }
}

function unknownToken(): FleetError {
  return new FleetError("UNAUTHENTICATED", "The token is unknown to this fleet, or has been revoked.");
}
