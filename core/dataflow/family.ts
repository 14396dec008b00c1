/** The instances of a streaming graph. Their version is the lowest epoch that all of them have committed. */
export class Family {
  private readonly committed: number[];

  /** Starts with every member at `version`. */
  constructor(members: number, version = 0) {
    this.committed = new Array<number>(members).fill(version);
  }

  /** Safe to repeat, and to report out of order: a member never goes back. */
  commit(member: number, epoch: number): void {
    this.committed[member] = Math.max(this.committed[member] ?? 0, epoch);
  }

  get version(): number {
    return this.committed.reduce((lowest, epoch) => Math.min(lowest, epoch));
  }
}
