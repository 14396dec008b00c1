import { footprint } from "../../core/dataflow/footprint.js";
import type { InstanceHost } from "./host.js";
import type { Chunks } from "./protocol.js";

interface Lane extends Chunks {
  bytes: number;
}

const KiB = 1024;
const MAX_CHUNK_BYTES = 8192 * KiB;
const MIN_CHUNK_BYTES = 64 * KiB;

/** Collects the messages of each lane, and stores them as objects as they fill up. */
export class ChunkWriter {
  private readonly lanes: Lane[];
  private readonly full: [Lane, unknown[]][] = [];
  private readonly chunkBytes: number;
  private readonly host: InstanceHost;

  constructor(lanes: number, bufferBytes: number, host: InstanceHost) {
    this.lanes = Array.from({ length: lanes }, () => ({ chunks: [], tail: [], bytes: 0 }));
    const share = Math.max(bufferBytes / lanes, Math.min(bufferBytes, MIN_CHUNK_BYTES));
    this.chunkBytes = Math.min(share, MAX_CHUNK_BYTES);
    this.host = host;
  }

  add(index: number, message: unknown): void {
    const lane = this.lanes[index] as Lane;
    lane.tail.push(message);
    lane.bytes += footprint(message);
    if (lane.bytes >= this.chunkBytes) this.seal(lane);
  }

  /** Resolves when the full chunks are stored. Waiting here is what holds a fast source back. */
  async store(): Promise<void> {
    for (let next = this.full.shift(); next; next = this.full.shift())
      next[0].chunks.push(await this.host.put(next[1]));
  }

  /** Stores all but the tails of less than `tailBytes`, and gives what each lane has. */
  async close(tailBytes: number): Promise<Chunks[]> {
    for (const lane of this.lanes) if (lane.bytes > tailBytes) this.seal(lane);
    await this.store();
    return this.lanes.map(({ chunks, tail }) => ({ chunks, tail }));
  }

  private seal(lane: Lane): void {
    this.full.push([lane, lane.tail]);
    lane.tail = [];
    lane.bytes = 0;
  }
}

/** Fetches one chunk at a time. */
export async function* unpack({ chunks, tail }: Chunks, host: InstanceHost): AsyncGenerator<unknown[]> {
  for (const chunk of chunks) yield (await host.read(chunk)) as unknown[];
  if (tail.length > 0) yield tail;
}
