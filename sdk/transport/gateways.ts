import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Metadata, ServiceError } from "@grpc/grpc-js";
import { FleetError, hasReason, isReason } from "../../core/errors.js";
import { LIMITS } from "../../core/limits.js";
import { NAMESPACE_HEADER, REASON_TRAILER } from "../../proto/methods.js";
import type { ResolvedConnection } from "./options.js";

type Grpc = typeof import("@grpc/grpc-js");

/** A gateway that has never answered is probably not there: say so soon. */
const FIRST_CONTACT_MS = 1500;
const RESOURCE_EXHAUSTED = 8;

const CHANNEL_OPTIONS = {
  "grpc.max_receive_message_length": LIMITS.messageBytes,
  "grpc.keepalive_time_ms": 5000,
  "grpc.keepalive_timeout_ms": 5000,
  "grpc.enable_http_proxy": 0,
  "grpc.enable_channelz": 0,
  "grpc.enable_retries": 0,
  "grpc.use_local_subchannel_pool": 1,
  "grpc-node.flow_control_window": 4 * 1024 * 1024,
};

/** How long a connection may take to open. A frozen gateway's port accepts, and then says nothing. */
const CONNECT_MS = 5000;

/** The connection to one gateway at a time, and the rules for moving on to the next. */
export class Gateways {
  // Loaded on first use: a module that only defines tasks, and so every executor, never needs it.
  private grpc: Grpc | undefined;
  private channel: Client | undefined;
  private turn = 0;
  private hasAnswered = false;
  private failingSince: number | undefined;
  private readonly closing = new AbortController();

  constructor(private readonly options: ResolvedConnection) {}

  get address(): string {
    return this.options.addresses[this.turn % this.options.addresses.length] as string;
  }

  /** The channel and the headers for one call. `abandon` is called if the channel does not open in time. */
  open(abandon: () => void): { channel: Client; metadata: Metadata } {
    this.closing.signal.throwIfAborted();
    this.grpc ??= createRequire(import.meta.url)("@grpc/grpc-js") as Grpc;
    this.channel ??= this.connect(this.grpc);
    const state = this.channel.getChannel();
    const isOpening = () => state.getConnectivityState(false) <= (this.grpc as Grpc).connectivityState.CONNECTING;
    if (isOpening()) setTimeout(() => setImmediate(() => isOpening() && abandon()), CONNECT_MS).unref();
    const metadata = new this.grpc.Metadata();
    if (this.options.namespace) metadata.set(NAMESPACE_HEADER, this.options.namespace);
    if (this.options.token) metadata.set("authorization", `Bearer ${this.options.token}`);
    return { channel: this.channel, metadata };
  }

  answered(): void {
    this.hasAnswered = true;
    this.failingSince = undefined;
  }

  /** Turns the error of a call on this channel into ours, and gives up the channel if it is at fault. */
  explain(error: unknown, channel: Client): FleetError {
    if (error instanceof FleetError) return error;
    const { code, metadata, details = String(error) } = error as Partial<ServiceError>;
    const reason = String(metadata?.get(REASON_TRAILER)[0]);
    if (!isReason(reason) && code === RESOURCE_EXHAUSTED) return new FleetError("LIMIT_EXCEEDED", details);
    if (isReason(reason) && reason !== "UNAVAILABLE") {
      this.answered();
      return new FleetError(reason, details.replace(`${reason}: `, ""));
    }
    const { address } = this;
    if (channel === this.channel) {
      // A new channel connects at once, where this one would back off.
      channel.close();
      this.channel = undefined;
      this.turn++;
    }
    if (isReason(reason)) return new FleetError("UNAVAILABLE", details.replace(`${reason}: `, ""));
    const cause =
      /\bE[A-Z]{4,}\b/.exec(details)?.[0] ?? details.replace(/^.*Last error: |\.? Resolution note.*/gs, "").trim();
    const advice = this.hasAnswered ? "" : ` ${this.adviceFor(cause)}`;
    return new FleetError("UNAVAILABLE", `No gateway answers at ${address} (${cause}).${advice}`);
  }

  async recover(error: unknown, signal?: AbortSignal): Promise<void> {
    if (!hasReason(error, "UNAVAILABLE", "OVERLOADED", "STORE_FULL") || this.closing.signal.aborted) throw error;
    const now = performance.now();
    const since = (this.failingSince ??= now);
    const triedAll = this.turn >= this.options.addresses.length;
    if (triedAll && now - since >= (this.hasAnswered ? this.options.reconnectMs : FIRST_CONTACT_MS)) {
      setImmediate(() => {
        this.failingSince = undefined;
      });
      throw error;
    }
    const pauseMs = error.reason === "UNAVAILABLE" ? Math.min(20 + (now - since) / 4, 1000) : 250;
    await sleep(pauseMs * (0.5 + Math.random() / 2));
    signal?.throwIfAborted();
  }

  close(): void {
    this.closing.abort(new FleetError("ABORTED", "The connection was closed."));
    this.channel?.close();
  }

  private connect({ Client, credentials }: Grpc): Client {
    const { tls } = this.options;
    if (!tls) return new Client(this.address, credentials.createInsecure(), CHANNEL_OPTIONS);
    const name = tls.serverName ? { "grpc.ssl_target_name_override": tls.serverName } : {};
    return new Client(this.address, credentials.createSsl(tls.ca, tls.key, tls.cert), { ...CHANNEL_OPTIONS, ...name });
  }

  private adviceFor(cause: string): string {
    if (/ECONNREFUSED|ENOTFOUND|Name resolution/.test(cause))
      return "Start one with `taskfleet dev`, or set TASKFLEET_ADDRESS.";
    if (!this.options.tls)
      return "Check TASKFLEET_ADDRESS; if the gateway uses TLS, set TASKFLEET_TLS or TASKFLEET_TLS_CA.";
    return "Check that it uses TLS, that TASKFLEET_TLS_CA signed its certificate, and whether it asks for a client's.";
  }
}
