// The gateway's JSON API, typed by the proto.
import { FleetError, type Reason } from "../../../core/errors.js";
import {
  type MethodName,
  NAMESPACE_HEADER,
  type RequestOf,
  type ResponseOf,
  type ServiceName,
} from "../../../proto/methods.js";
import type { Settings } from "../settings.js";

const TOKEN_KEY = "taskfleet-token";

let clockLeadMs = 0;

/** The time by the fleet's clock, which stamps all that the pages show. */
export function now(): number {
  return Date.now() + clockLeadMs;
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** Keeps the token for this tab alone, or forgets it, and starts afresh so that nothing of the last caller stays. */
export function switchToken(token: string | undefined): void {
  if (token) sessionStorage.setItem(TOKEN_KEY, token);
  else sessionStorage.removeItem(TOKEN_KEY);
  location.reload();
}

export async function call<S extends ServiceName, M extends MethodName<S>>(
  service: S,
  method: M,
  request: RequestOf<S, M>,
  signal?: AbortSignal,
): Promise<ResponseOf<S, M>> {
  for await (const reply of stream(service, method, request, signal)) return reply;
  throw new FleetError("UNAVAILABLE", "The gateway sent no reply.");
}

export function stream<S extends ServiceName, M extends MethodName<S>>(
  service: S,
  method: M,
  request: RequestOf<S, M>,
  signal?: AbortSignal,
): AsyncGenerator<ResponseOf<S, M>> {
  return post(`${service}/${method}`, request, signal);
}

export async function readSettings(): Promise<Settings> {
  return (await post<Settings>("settings", {}).next()).value as Settings;
}

async function* post<Reply>(path: string, request: unknown, signal?: AbortSignal): AsyncGenerator<Reply> {
  const headers = new Headers({ "content-type": "application/json" });
  const namespace = new URLSearchParams(location.search).get("namespace");
  if (namespace) headers.set(NAMESPACE_HEADER, encodeURIComponent(namespace));
  if (hasToken()) headers.set("authorization", `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`);
  const response = await fetch(`api/${path}`, { method: "POST", headers, body: JSON.stringify(request), signal }).catch(
    (cause: unknown) => Promise.reject(new FleetError("UNAVAILABLE", "The gateway does not answer.", { cause })),
  );
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  if (!response.ok && !isJson) throw new FleetError("UNAVAILABLE", `A proxy answered with HTTP ${response.status}.`);
  for await (const line of linesOf(response)) {
    const reply = JSON.parse(line) as { error?: { reason: Reason; message: string }; nowMs?: number };
    if (reply.error) throw new FleetError(reply.error.reason, reply.error.message);
    if (reply.nowMs) clockLeadMs = reply.nowMs - Date.now();
    yield reply as Reply;
  }
}

async function* linesOf(response: Response): AsyncGenerator<string> {
  if (response.headers.get("content-type") === "application/json") return yield await response.text();
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  try {
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      yield* lines;
    }
  } finally {
    await reader?.cancel();
  }
}
