import type { Services } from "./gen/index.js";

export type ServiceName = keyof Services;
export type MethodName<S extends ServiceName> = keyof Services[S] & string;

export type RequestOf<S extends ServiceName, M extends MethodName<S>> = Services[S][M] extends {
  requestDeserialize(bytes: Buffer): infer Request;
}
  ? Request
  : never;

export type ResponseOf<S extends ServiceName, M extends MethodName<S>> = Services[S][M] extends {
  responseDeserialize(bytes: Buffer): infer Response;
}
  ? Response
  : never;

export const NAMESPACE_HEADER = "taskfleet-namespace";
export const REASON_TRAILER = "taskfleet-reason";
