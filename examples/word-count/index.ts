// taskfleet dev examples/word-count/index.ts
// taskfleet run word-count '"README.md"'
import { dataflow } from "taskfleet";

/** Anything but ASCII white space. */
const WORD = /[^\t-\r ]+/g;

/** Gives `[word, count]` pairs for a text file of any size. */
export const wordCount = dataflow("word-count", {}, (flow, path: string) =>
  flow
    .textFile(path)
    .flatMap((line) => line.match(WORD) ?? [], { name: "split" })
    .keyBy((word) => word)
    .count({ name: "count" })
    .collect(),
);
