import type { Role } from "../../../core/roles.js";
import type { MethodName, RequestOf, ResponseOf, ServiceName } from "../../../proto/methods.js";
import type { CallContext } from "../namespace.js";

export type Unary<Request, Response> = (context: CallContext, request: Request) => Promise<Response>;
export type ServerStream<Request, Response> = (context: CallContext, request: Request) => AsyncIterable<Response>;
export type ClientStream<Request, Response> = (
  context: CallContext,
  requests: AsyncIterable<Request>,
) => Promise<Response>;

export type Handler<Request, Response> = Serving<Request, Response> & {
  /**
   * The least role that may call it: "read" changes nothing, "submit" makes or ends work and objects, "deploy" changes
   * the code that runs, and "admin" changes the namespace itself. Tasks hold "submit".
   */
  role: Role;
};

type Serving<Request, Response> =
  | { unary: Unary<Request, Response> }
  | { serverStream: ServerStream<Request, Response> }
  | { clientStream: ClientStream<Request, Response> }
  /** Served by the Session class, which needs both directions and their flow control. */
  | { session: true };

/** A service's handlers. They know no transport: the gateway serves them over gRPC, a supervisor to its executors. */
export type Handlers<S extends ServiceName> = { [M in MethodName<S>]: Handler<RequestOf<S, M>, ResponseOf<S, M>> };
