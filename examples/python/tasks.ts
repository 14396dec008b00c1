// What client.py and docs/grpc.md call: taskfleet dev examples/python/tasks.ts
import { actor, task } from "taskfleet";

export const add = task("add", (a: number, b: number) => a + b);

export const sum = task("sum", (numbers: number[]) => numbers.reduce((total, one) => total + one, 0));

export const count = task("count", (text: Buffer, word: string) => {
  let found = 0;
  for (let at = text.indexOf(word); at >= 0 && at < text.length; at = text.indexOf(word, at + 1)) found++;
  return found;
});

export const Tally = actor(
  "tally",
  class {
    total = 0;
    add(amount: number) {
      this.total += amount;
      return this.total;
    }
  },
);
