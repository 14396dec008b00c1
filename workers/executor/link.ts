import { writeSync } from "node:fs";
import { Socket } from "node:net";
import { FrameReader, FrameWriter } from "../link/frames.js";
import { type FromExecutor, JOURNAL_FD, LINK_FD, type ToExecutor } from "../link/messages.js";

/**
 * The executor's end of the link. Messages go out together when the event loop is next free. Until then they are safe
 * only in the journal, a file that the supervisor reads if this process stalls or dies: an append costs 2 µs and wakes
 * nobody, where a write to the socket for each task would cost two context switches.
 */
export class Link {
  private readonly socket = new Socket({ fd: LINK_FD });
  private readonly writer = new FrameWriter<FromExecutor>();
  private unsent: Buffer[] = [];
  private journaled = 0;

  constructor(receive: (message: ToExecutor) => void) {
    const reader = new FrameReader(receive);
    this.socket.on("data", (chunk: Buffer) => reader.push(chunk));
    this.socket.on("error", () => {}).on("close", () => process.exit(0));
  }

  send(message: FromExecutor): void {
    if (this.unsent.push(this.writer.frame(message)) === 1) setImmediate(() => this.flush());
  }

  /** For what must arrive even if user code holds the thread from now on. */
  sendNow(message: FromExecutor): void {
    this.send(message);
    this.flush();
  }

  get backlogBytes(): number {
    return this.socket.writableLength;
  }

  /** Call before handing the thread to user code that may never give it back. */
  journal(): void {
    if (this.journaled === this.unsent.length) return;
    const fresh = this.unsent.slice(this.journaled);
    this.journaled = this.unsent.length;
    writeSync(JOURNAL_FD, fresh.length === 1 ? (fresh[0] as Buffer) : Buffer.concat(fresh));
  }

  flush(): void {
    if (this.unsent.length === 0) return;
    // What the socket cannot take at once stays in this process, so it must be in the journal if anything after it is.
    if (this.journaled > 0) this.journal();
    this.socket.write(this.unsent.length === 1 ? (this.unsent[0] as Buffer) : Buffer.concat(this.unsent));
    [this.unsent, this.journaled] = [[], 0];
  }
}
