import type { Chunks } from "./blob-store.js";

export interface Group {
  pieces: Uint8Array[];
  sizeBytes: number;
}

/** Cuts and gathers chunks, without copying, into groups of `groupBytes`. Only the last is shorter; none is empty. */
export async function* regroup(chunks: Chunks, groupBytes: number): AsyncGenerator<Group> {
  let group: Group = { pieces: [], sizeBytes: 0 };
  for await (const chunk of chunks) {
    for (let offset = 0; offset < chunk.length; ) {
      const piece = chunk.subarray(offset, offset + groupBytes - group.sizeBytes);
      offset += piece.length;
      group.pieces.push(piece);
      group.sizeBytes += piece.length;
      if (group.sizeBytes === groupBytes) {
        yield group;
        group = { pieces: [], sizeBytes: 0 };
      }
    }
  }
  if (group.sizeBytes > 0) yield group;
}
