// Keeps what a page shows up to date. Nothing is polled while the tab is hidden or updates are paused.
import { keepPreviousData, QueryClient, type UseQueryResult, useQuery } from "@tanstack/preact-query";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { MethodName, RequestOf, ResponseOf, ServiceName } from "../../../proto/methods.js";
import { call } from "./api.js";

const POLL_MS = 2000;
/** A query is in flight for at most this share of the time, so a costly one, or a busy gateway, is asked less often. */
const DUTY = 1 / 40;
const SLOWEST_POLL_MS = 10_000;

// The browser's idea of being offline says nothing about loopback.
export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, gcTime: 30_000, networkMode: "always" } },
});

export const Paused = createContext(false);

export interface Polling {
  /** Default: 2 seconds. False reads it once. */
  everyMs?: number | false;
  enabled?: boolean;
}

export type Live<T> = UseQueryResult<T>;

const lastTookMs = new WeakMap<object, number>();

export function useLive<T>(key: unknown[], read: (signal: AbortSignal) => Promise<T>, polling: Polling = {}): Live<T> {
  const { everyMs = POLL_MS, enabled = true } = polling;
  const polls = !useContext(Paused) && everyMs;
  return useQuery<T>({
    queryKey: key,
    async queryFn({ signal }) {
      const startedAt = performance.now();
      const data = await read(signal);
      const query = queries.getQueryCache().find({ queryKey: key });
      if (query && query.state.dataUpdateCount > 0) lastTookMs.set(query, performance.now() - startedAt);
      return data;
    },
    enabled,
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: Boolean(polls),
    refetchInterval: (query) =>
      polls && Math.max(polls, Math.min(SLOWEST_POLL_MS, Math.floor((lastTookMs.get(query) ?? 0) / DUTY))),
  });
}

export function useRpc<S extends ServiceName, M extends MethodName<S>>(
  service: S,
  method: M,
  request: RequestOf<S, M>,
  polling?: Polling,
): Live<ResponseOf<S, M>> {
  return useLive([service, method, request], (signal) => call(service, method, request, signal), polling);
}
