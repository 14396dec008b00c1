import { Metadata, type StatusObject } from "@grpc/grpc-js";
import { CODE_OF_REASON, FleetError, messageOf } from "../../core/errors.js";
import { REASON_TRAILER } from "../../proto/methods.js";
import { type Logger, traceFields } from "../host/log.js";

/** A longer status message can break the whole connection. */
const MAX_STATUS_LENGTH = 900;

export function statusOf(error: unknown, log: Logger, traceparent?: string): StatusObject {
  if (!(error instanceof FleetError) || error.reason === "INTERNAL")
    log.error({ err: error, ...traceFields(traceparent) }, "a request failed");
  const reason = error instanceof FleetError ? error.reason : "INTERNAL";
  const metadata = new Metadata();
  metadata.set(REASON_TRAILER, reason);
  const details = `${reason}: ${messageOf(error).slice(0, MAX_STATUS_LENGTH)}`.toWellFormed();
  return { code: CODE_OF_REASON[reason], details, metadata };
}
