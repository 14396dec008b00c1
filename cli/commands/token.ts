import { text } from "node:stream/consumers";
import { Command } from "commander";
import { FleetError } from "../../core/errors.js";
import { checkNamespace, DEFAULT_NAMESPACE } from "../../core/names.js";
import { ROLES, type Role, roleFromProto, roleToProto } from "../../core/roles.js";
import { checkSecret, newSecret } from "../../core/tokens.js";
import type { NamespaceTokens } from "../../services/api/tokens.js";
import { printJson } from "../client-command.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, flag, toggle } from "../flags.js";
import { waitReplicasFlag } from "../server-flags.js";
import { printable } from "../terminal.js";

type Flags = ClientFlags & { redis?: string; waitReplicas?: number; json?: boolean };
type Tokens = Pick<NamespaceTokens, "create" | "list" | "revoke">;

function subcommand(name: string): Command {
  const direct = flag("--redis <url>", "go straight to this Redis and not to a gateway, as the first token must");
  return addFlags(new Command(name), [direct, waitReplicasFlag()], clientFlags());
}

const create = addFlags(subcommand("create"), [
  flag("--role <role>", "each may do all that the ones before it may").choices(ROLES).makeOptionMandatory(),
  flag("--name <name>", "who or what holds it"),
  toggle("--stdin", "take the secret from standard input, and print nothing; safe to repeat"),
])
  .description("make a token for one namespace, and print its secret this once")
  .action(async (flags: Flags & { role: Role; name?: string; stdin?: boolean }) => {
    // Made here, so that a resend through another gateway makes no second token.
    const secret = flags.stdin ? checkSecret((await text(process.stdin)).trim()) : newSecret();
    const request = { role: roleToProto(flags.role), name: flags.name, secret };
    const { token } = await withTokens(flags, (tokens) => tokens.create(request));
    console.error(`created token ${token?.id} with the role ${flags.role} in namespace ${token?.namespace}`);
    if (!flags.stdin) console.log(secret);
  });

const list = addFlags(subcommand("list"), [toggle("--json", "print the tokens as JSON")])
  .description("list a namespace's tokens")
  .action(async (flags: Flags) => {
    const { tokens = [] } = await withTokens(flags, (tokens) => tokens.list());
    if (flags.json) return printJson(tokens);
    for (const { id, role, createdAtMs = 0, name = "" } of tokens) {
      const columns = [id, roleFromProto(role).padEnd(6), new Date(createdAtMs).toISOString(), printable(name)];
      console.log(columns.join("  ").trimEnd());
    }
  });

const revoke = subcommand("revoke")
  .description("revoke a token, and end its open calls")
  .argument("<id>", "its ID, as `token list` shows it")
  .action(async (id: string, flags: Flags) => {
    const { revoked } = await withTokens(flags, (tokens) => tokens.revoke({ id }));
    if (!revoked) throw new FleetError("NOT_FOUND", `This namespace has no token ${id}. Is --namespace right?`);
    console.log(`revoked token ${id}`);
  });

export const token = new Command("token").description("create, list and revoke tokens");
for (const command of [create, list, revoke]) token.addCommand(command);

async function withTokens<T>(flags: Flags, action: (tokens: Tokens) => Promise<T>): Promise<T> {
  if (flags.redis) return withRedis(flags.redis, flags, action);
  const transport = openTransport(flags);
  return action({
    create: (request) => transport.call("TokenService", "CreateToken", request),
    list: () => transport.call("TokenService", "ListTokens", {}),
    revoke: (request) => transport.call("TokenService", "RevokeToken", request),
  });
}

async function withRedis<T>(url: string, flags: Flags, action: (tokens: Tokens) => Promise<T>): Promise<T> {
  const namespace = checkNamespace(flags.namespace || DEFAULT_NAMESPACE);
  const [{ openTokenTable }, { NamespaceTokens }, { createLog }] = await Promise.all([
    import("../../services/store/tokens.js"),
    import("../../services/api/tokens.js"),
    import("../../services/host/log.js"),
  ]);
  const table = await openTokenTable(url, { waitReplicas: flags.waitReplicas, log: createLog("token", "warn") });
  return action(new NamespaceTokens(table, namespace)).finally(() => table.close());
}
