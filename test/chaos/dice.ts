import { hash } from "node:crypto";

/** Random choices that follow from a seed. */
export class Dice {
  private rolls = 0;

  constructor(private readonly seed: string) {}

  /** From 0 to `limit - 1`. */
  below(limit: number): number {
    return hash("sha256", `${this.seed}:${this.rolls++}`, "buffer").readUInt32LE() % limit;
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)]!;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]!);
  }
}
