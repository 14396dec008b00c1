// Authenticates each gRPC call from its headers. No byte of a message is read before that has succeeded.
import {
  Metadata,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
} from "@grpc/grpc-js";
import { FleetError } from "../../core/errors.js";
import type { Role } from "../../core/roles.js";
import { serviceDefinition } from "../../proto/load.js";
import { NAMESPACE_HEADER } from "../../proto/methods.js";
import { handlersOf, SERVICE_NAMES } from "../api/handlers/index.js";
import type { Logger } from "../host/log.js";
import type { Authenticator, Caller } from "./authenticator.js";
import { statusOf } from "./status.js";

type Listener = Parameters<ServerInterceptingCallInterface["start"]>[0];

const HEALTH_CHECK = "/grpc.health.v1.Health/Check";

const callers = new WeakMap<Metadata, Caller>();

/** Who made the call with these headers. */
export function callerOf(metadata: Metadata): Caller {
  const caller = callers.get(metadata);
  if (!caller) throw new FleetError("INTERNAL", "A call reached its handler without being admitted.");
  return caller;
}

/** Reflection and health, which have no handler of ours, need the role read. */
export function admission(authenticator: Authenticator, log: Logger): ServerInterceptor {
  const roles = new Map<string | undefined, Role>();
  for (const service of SERVICE_NAMES) {
    for (const [method, { role }] of Object.entries(handlersOf(service))) {
      roles.set(serviceDefinition(service)[method]?.path, role);
    }
  }
  return ({ path }, call) =>
    path === HEALTH_CHECK && authenticator.requiresToken
      ? new UnreadHealthCheck(call)
      : new GuardedCall(call, authenticator, roles.get(path) ?? "read", log);
}

class GuardedCall extends ServerInterceptingCall {
  constructor(
    call: ServerInterceptingCallInterface,
    private readonly authenticator: Authenticator,
    private readonly role: Role,
    private readonly log: Logger,
  ) {
    super(call);
  }

  override start(listener: Listener): void {
    let over = false;
    const refuse = (error: unknown) => this.sendStatus(statusOf(error, this.log));
    super.start({
      onReceiveMetadata: (metadata) => {
        const header = (name: string) => metadata.get(name)[0]?.toString();
        const credentials = { authorization: header("authorization"), namespace: header(NAMESPACE_HEADER) };
        this.authenticator
          .admit(credentials, this.role)
          .then((caller) => {
            callers.set(metadata, caller);
            if (!over) listener.onReceiveMetadata(metadata);
          })
          .catch(refuse);
      },
      onReceiveMessage: (message) =>
        message instanceof FleetError ? refuse(message) : listener.onReceiveMessage(message),
      onReceiveHalfClose: () => listener.onReceiveHalfClose(),
      onCancel: () => {
        over = true;
        listener.onCancel();
      },
    });
  }
}

/** Probes carry no token. They get the health of the whole gateway, and what they sent is never read. */
class UnreadHealthCheck extends ServerInterceptingCall {
  override start(listener: Listener): void {
    listener.onReceiveMetadata(new Metadata());
    listener.onReceiveMessage({ service: "" });
    listener.onReceiveHalfClose();
  }

  override startRead(): void {}
}
