import { AsyncLocalStorage } from "node:async_hooks";
import type { FunctionInfo, Progress } from "../proto/gen/index.js";
import type { Client } from "./client/client.js";

/** The task on whose behalf code is running. */
export interface Scope {
  readonly taskId: string;
  readonly attempt: number;
  readonly nodeId: string;
  readonly signal: AbortSignal;
  readonly client: Client;
  readonly scheduledAtMs?: number | undefined;
  progress?(progress: Progress): void;
}

export interface Definition {
  info: FunctionInfo;
  invoke: (...args: unknown[]) => unknown;
}

interface Ambient {
  /** By name: what the loaded modules define. */
  functions: Map<string, Definition>;
  scopes: AsyncLocalStorage<Scope>;
  /** The connection for calls from outside any task. */
  client: Client | undefined;
  inExecutor: boolean;
}

const KEY = Symbol.for("taskfleet.ambient");

/** The SDK's process-wide state. A dependency may bring its own copy of the SDK, and both must share it. */
export const ambient: Ambient = ((globalThis as { [KEY]?: Ambient })[KEY] ??= {
  functions: new Map(),
  scopes: new AsyncLocalStorage(),
  client: undefined,
  inExecutor: false,
});
