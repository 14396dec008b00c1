// A frame is its length and its number, each 4 bytes, and then a message in MessagePack.
import { Packr, RESERVE_START_SPACE } from "msgpackr";

const HEADER_BYTES = 8;

const packer = new Packr({ useRecords: false, variableMapSize: true, int64AsType: "number" });

export class FrameWriter<Message> {
  private count = 0;

  frame(message: Message): Buffer {
    const frame = packer.pack(message, RESERVE_START_SPACE | HEADER_BYTES);
    frame.writeUInt32LE(frame.length, 0);
    frame.writeUInt32LE(this.count++ >>> 0, 4);
    return frame;
  }
}

/** Delivers each frame once and in order, though it may be offered the same one from a socket and from a journal. */
export class FrameReader<Message> {
  private expected = 0;
  private partial: Buffer[] = [];
  private partialBytes = 0;
  private neededBytes = HEADER_BYTES;

  constructor(private readonly deliver: (message: Message) => void) {}

  /** Takes the next bytes of the stream. */
  push(chunk: Buffer): void {
    this.partial.push(chunk);
    this.partialBytes += chunk.length;
    if (this.partialBytes < this.neededBytes) return;
    const bytes = this.partial.length === 1 ? chunk : Buffer.concat(this.partial);
    const rest = bytes.subarray(this.readWhole(bytes));
    this.partial = rest.length > 0 ? [rest] : [];
    this.partialBytes = rest.length;
    this.neededBytes = rest.length >= HEADER_BYTES ? rest.readUInt32LE(0) : HEADER_BYTES;
  }

  /** Takes frames from outside the stream. Returns false if they run ahead of it, so that some could not be used. */
  recover(bytes: Buffer): boolean {
    const end = this.readWhole(bytes);
    return end + HEADER_BYTES > bytes.length || end + bytes.readUInt32LE(end) > bytes.length;
  }

  /** Returns the offset of the first frame that is incomplete or too early. */
  private readWhole(bytes: Buffer): number {
    let at = 0;
    while (at + HEADER_BYTES <= bytes.length) {
      const end = at + bytes.readUInt32LE(at);
      const ahead = (bytes.readUInt32LE(at + 4) - this.expected) | 0;
      if (end < at + HEADER_BYTES) throw new Error("A frame is shorter than its header.");
      if (end > bytes.length || ahead > 0) break;
      if (ahead === 0) {
        this.expected = (this.expected + 1) >>> 0;
        this.deliver(packer.unpack(bytes.subarray(at + HEADER_BYTES, end)) as Message);
      }
      at = end;
    }
    return at;
  }
}
