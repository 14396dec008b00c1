import { FleetError } from "../../core/errors.js";
import type { TlsFiles } from "../../core/tls-files.js";

export interface Endpoint {
  host: string;
  port: number;
}

export type Topology =
  | { kind: "socket"; path: string }
  | { kind: "single"; server: Endpoint; db: number }
  | { kind: "sentinel"; sentinels: Endpoint[]; name: string; db: number }
  | { kind: "cluster"; seeds: Endpoint[] };

export interface RedisUrl {
  topology: Topology;
  username?: string | undefined;
  password?: string | undefined;
  sentinelUsername?: string | undefined;
  sentinelPassword?: string | undefined;
  tls?: TlsFiles & { servername?: string | undefined };
  /** For messages: no secrets. */
  shown: string;
}

const FORM = /^(rediss?)(?:\+(sentinel|cluster))?:\/\/(?:([^/?#]*)@)?([^/?#@]+)(?:\/([^?#@]*))?(?:\?([^#@]*))?$/i;
const TLS_SETTINGS = ["ca", "cert", "key", "servername"];
const SENTINEL_SETTINGS = ["sentinel-username", "sentinel-password"];

/** No message repeats any part of a URL that did not parse: a password may have slipped into any of them. */
export function parseRedisUrl(given: string): RedisUrl {
  const url = given.trim();
  if (/^unix:\/\/\/./.test(url)) return { topology: { kind: "socket", path: url.slice("unix://".length) }, shown: url };
  const [, scheme, kind, user = "", hosts = "", path = "", query] = FORM.exec(url) ?? [];
  if (!scheme) throw malformed();
  const topology = topologyOf(kind?.toLowerCase(), hosts, path);
  const secure = scheme.toLowerCase() === "rediss";
  const settings = new URLSearchParams(query?.replaceAll("+", "%2B"));
  const known = [...(secure ? TLS_SETTINGS : []), ...(topology.kind === "sentinel" ? SENTINEL_SETTINGS : [])];
  if ([...settings.keys()].some((name) => !known.includes(name))) {
    const [tls, sentinel] = [TLS_SETTINGS.join(", "), SENTINEL_SETTINGS.join(", ")];
    throw refusal(`The Redis URL has a setting that does not apply. rediss takes ${tls}; +sentinel takes ${sentinel}.`);
  }
  const setting = (name: string) => settings.get(name) || undefined;
  const [username = "", ...password] = user.split(":");
  if (username !== "" && password.length === 0) throw refusal("In a Redis URL, write :PASSWORD@ or USER:PASSWORD@.");
  return {
    topology,
    username: decode(username) || undefined,
    password: decode(password.join(":")) || undefined,
    sentinelUsername: setting("sentinel-username"),
    sentinelPassword: setting("sentinel-password"),
    tls: secure ? Object.fromEntries(TLS_SETTINGS.map((name) => [name, setting(name)])) : undefined,
    shown: `${scheme}${kind ? `+${kind}` : ""}://${hosts}${path ? `/${path}` : ""}`,
  };
}

/** The passwords in a URL, as written in URLs and as they are. */
export function secretsIn(url: string): string[] {
  const { password, sentinelPassword } = parseRedisUrl(url);
  return [password, sentinelPassword].flatMap((secret) => (secret ? [secret, encodeURIComponent(secret)] : []));
}

function topologyOf(kind: string | undefined, hosts: string, path: string): Topology {
  const endpoints = hosts.split(",").map((host) => endpointOf(host, kind === "sentinel" ? 26_379 : 6379));
  if (kind === "sentinel") {
    const [name = "", ...rest] = path.split("/");
    if (name === "") throw refusal("A Sentinel URL ends with the primary's name: redis+sentinel://HOST:PORT/NAME.");
    return { kind, sentinels: endpoints, name: decode(name), db: databaseOf(rest.join("/")) };
  }
  const db = databaseOf(path);
  if (kind === "cluster") {
    if (db !== 0) throw refusal("A Redis Cluster has only database 0.");
    return { kind, seeds: endpoints };
  }
  if (endpoints.length > 1) throw refusal("Several Redis hosts need redis+sentinel:// or redis+cluster://.");
  return { kind: "single", server: endpoints[0] as Endpoint, db };
}

function endpointOf(text: string, defaultPort: number): Endpoint {
  const [, name, address, port = defaultPort] = /^(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d{1,5}))?$/i.exec(text) ?? [];
  const host = name ?? address;
  if (host === undefined || Number(port) > 65_535) throw malformed();
  return { host, port: Number(port) };
}

function databaseOf(path: string): number {
  if (!/^\d{0,5}$/.test(path)) throw malformed();
  return Number(path);
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw malformed();
  }
}

function malformed(): FleetError {
  return refusal(
    "The Redis URL must look like redis://[USER:PASSWORD@]HOST:PORT, rediss://…, unix:///PATH, " +
      "redis+sentinel://HOST:PORT,…/NAME or redis+cluster://HOST:PORT,…. Percent-encode any / ? # @ % in a password.",
  );
}

function refusal(message: string): FleetError {
  return new FleetError("BAD_CONFIGURATION", message);
}
