import type { FleetError } from "../../core/errors.js";
import type { TaskId } from "../../core/ids.js";
import type { SessionRequest, SessionResponse } from "../../proto/gen/index.js";
import type { SessionWire, Transport } from "../transport/transport.js";
import { GroupChanges } from "./group-changes.js";
import { asFleetError, Outbox } from "./outbox.js";
import { Reads } from "./reads.js";

/** An open stream keeps the process alive, so it is closed when nothing has been wanted of it for this long. */
const IDLE_MS = 25;
const RELEASES_PER_REQUEST = 200;

/** A client's session: one stream at a time, opened when needed, and opened again with all that was unanswered. */
export class Channel {
  readonly outbox: Outbox;
  readonly reads = new Reads(() => this.schedule());
  readonly groups = new GroupChanges(() => this.schedule());
  private wire: SessionWire | undefined;
  private sequence = 0;
  private scheduled = false;
  private recovering = false;
  private closed = false;
  private delivered: string[] = [];
  private idleTimer: NodeJS.Timeout | undefined;
  private readonly warned = new Set<string>();

  constructor(
    private readonly transport: Transport,
    parent: TaskId,
    refused: (error: FleetError) => void,
  ) {
    this.outbox = new Outbox(transport, parent, { ready: () => this.schedule(), refused });
  }

  /** Frees these with the next request. If the stream breaks first, they expire as usual. */
  release(ids: readonly string[]): void {
    for (const id of ids) this.delivered.push(id);
    this.schedule();
  }

  close(error: FleetError): void {
    this.fail(error);
    this.hangUp();
    this.closed = true;
    clearTimeout(this.idleTimer);
  }

  /** Calls made in one turn of the event loop share a request, and a lone call waits for no timer. */
  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    process.nextTick(() => {
      this.scheduled = false;
      try {
        if (!this.recovering && !this.closed) this.pump();
      } catch (error) {
        this.fail(asFleetError(error));
      }
    });
  }

  private pump(): void {
    for (;;) {
      const request = this.outbox.cut(this.sequence + 1) ?? this.reads.cut(this.sequence + 1) ?? this.groups.cut();
      if (!request) break;
      this.sequence++;
      this.send(request);
    }
    if (this.delivered.length >= RELEASES_PER_REQUEST) this.send({});
    if (this.isIdle && (this.wire || this.delivered.length > 0)) {
      this.idleTimer = this.idleTimer?.refresh() ?? setTimeout(() => this.isIdle && this.hangUp(), IDLE_MS);
    }
  }

  private get isIdle(): boolean {
    return this.outbox.size === 0 && this.reads.isIdle && this.groups.isIdle;
  }

  private send(request: SessionRequest): void {
    this.wire ??= this.transport.openSession({
      response: (response) => this.receive(response),
      broken: (error) => void this.recover(error),
    });
    this.wire.send(this.delivered.length > 0 ? { ...request, free: this.delivered.splice(0, 20_000) } : request);
  }

  private hangUp(): void {
    if (this.recovering) return;
    this.reads.dropWatched();
    if (this.wire) for (let request = this.reads.cut(0); request; request = this.reads.cut(0)) this.send(request);
    while (this.delivered.length > 0) this.send({});
    this.wire?.close();
    this.wire = undefined;
    this.reads.askAgain();
  }

  private receive(response: SessionResponse): void {
    for (const acknowledgement of response.acknowledgements ?? []) this.outbox.acknowledge(acknowledgement);
    this.reads.receive(response);
    for (const reply of response.groupReplies ?? []) this.groups.receive(reply);
    for (const warning of response.warnings ?? []) {
      if (this.warned.size < 100 && !this.warned.has(warning)) process.emitWarning(warning, "FleetWarning");
      this.warned.add(warning);
    }
    this.schedule();
  }

  private async recover(error: unknown): Promise<void> {
    this.wire = undefined;
    if (this.isIdle) return this.reads.askAgain();
    this.recovering = true;
    try {
      await this.transport.recover(error);
      this.recovering = false;
      this.reads.askAgain();
      this.groups.sendAgain();
      for (const request of this.outbox.unacknowledged()) this.send(request);
    } catch (final) {
      this.recovering = false;
      this.fail(asFleetError(final));
    }
    this.schedule();
  }

  private fail(error: FleetError): void {
    this.outbox.failAll(error);
    this.reads.failAll(error);
    this.groups.failAll(error);
  }
}
