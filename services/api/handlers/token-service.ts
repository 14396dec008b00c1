import type { CallContext } from "../namespace.js";
import { NamespaceTokens } from "../tokens.js";
import type { Handlers } from "./handler.js";

const tokensOf = ({ namespace: { store } }: CallContext) => new NamespaceTokens(store.store.tokens, store.name);

export const tokenService: Handlers<"TokenService"> = {
  CreateToken: { role: "admin", unary: (context, request) => tokensOf(context).create(request) },
  ListTokens: { role: "admin", unary: (context) => tokensOf(context).list() },
  RevokeToken: { role: "admin", unary: (context, request) => tokensOf(context).revoke(request) },
};
