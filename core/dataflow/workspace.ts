/** What an instance lends to its edges. */
export interface Workspace {
  /** About how much memory one edge may fill before it sends or spills. */
  bufferBytes: number;
  /** Moves items out of memory. The function that it returns reads them back, any number of times. */
  spill<T>(items: T[]): () => T[];
  /** A copy that shares nothing, as if it had crossed an edge. */
  copy<T>(value: T): T;
}
