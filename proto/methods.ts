import type { MethodDefinition } from "@grpc/proto-loader";
import type { Services } from "./gen/index.js";

export type ServiceName = keyof Services;
export type MethodName<S extends ServiceName> = keyof Services[S] & string;

export type RequestOf<S extends ServiceName, M extends MethodName<S>> =
  Services[S][M] extends MethodDefinition<infer _In, infer _Out, infer Request, infer _Response> ? Request : never;

export type ResponseOf<S extends ServiceName, M extends MethodName<S>> =
  Services[S][M] extends MethodDefinition<infer _In, infer _Out, infer _Request, infer Response> ? Response : never;

export const NAMESPACE_HEADER = "taskfleet-namespace";
export const REASON_TRAILER = "taskfleet-reason";
