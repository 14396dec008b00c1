import { roleFromProto, roleToProto } from "../../core/roles.js";
import { newSecret } from "../../core/tokens.js";
import type {
  CreateTokenRequest,
  CreateTokenResponse,
  ListTokensResponse,
  RevokeTokenRequest,
  RevokeTokenResponse,
  Token,
} from "../../proto/gen/index.js";
import type { TokenRecord, TokenTable } from "../store/tokens.js";

/** TokenService for one namespace. It needs only Redis, so that `taskfleet token --redis` can make the first token. */
export class NamespaceTokens {
  constructor(
    private readonly table: TokenTable,
    private readonly namespace: string,
  ) {}

  async create({ role, name = "", secret: given }: CreateTokenRequest): Promise<CreateTokenResponse> {
    const secret = given || newSecret();
    return { token: toProto(await this.table.create(this.namespace, roleFromProto(role), name, secret)), secret };
  }

  async list(): Promise<ListTokensResponse> {
    return { tokens: (await this.table.list(this.namespace)).map(toProto) };
  }

  async revoke({ id = "" }: RevokeTokenRequest): Promise<RevokeTokenResponse> {
    return { revoked: await this.table.revoke(this.namespace, id) };
  }
}

function toProto({ id, namespace, role, name, createdAtMs }: TokenRecord): Token {
  return { id, namespace, role: roleToProto(role), name, createdAtMs };
}
