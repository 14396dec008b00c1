/** Only the latest gaps are remembered. Searching them all would make a long schedule quadratic. */
const MAX_GAPS = 64;

interface Gap {
  readonly from: number;
  readonly to: number;
}

/** When one slot of a node is free, in a schedule that is being built. */
export class Timeline {
  /** In order of time, all before `#end`. */
  readonly #gaps: Gap[] = [];
  #end = 0;

  /** The first moment, from `ready` on, that is followed by `duration` of idle time. */
  earliestStart(ready: number, duration: number): number {
    let start = Math.max(ready, this.#end);
    for (let index = this.#gaps.length - 1; index >= 0; index--) {
      const gap = this.#gaps[index];
      if (!gap || gap.to < ready + duration) break;
      const from = Math.max(ready, gap.from);
      if (from + duration <= gap.to) start = from;
    }
    return start;
  }

  /** Takes a stretch that `earliestStart` offered. */
  reserve(start: number, finish: number): void {
    if (start >= this.#end) {
      if (start > this.#end) this.#gaps.push({ from: this.#end, to: start });
      this.#end = finish;
    } else {
      const index = this.#gaps.findLastIndex((gap) => gap.from <= start);
      const { from = start, to = finish } = this.#gaps[index] ?? {};
      const left = [
        { from, to: start },
        { from: finish, to },
      ];
      this.#gaps.splice(index, 1, ...left.filter((gap) => gap.from < gap.to));
    }
    if (this.#gaps.length > MAX_GAPS) this.#gaps.shift();
  }
}
