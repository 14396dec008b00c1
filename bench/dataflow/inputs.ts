import { closeSync, openSync, writeFileSync } from "node:fs";

/** The same numbers in [0, 1) on every run. */
function seeded(seed: number): () => number {
  return () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return seed / 2 ** 32;
  };
}

/** Writes ASCII lines until the file has `bytes`, and returns how many. */
function writeLines(path: string, bytes: number, lineAt: (index: number) => string): number {
  const file = openSync(path, "w");
  let lines = 0;
  for (let written = 0; written < bytes; ) {
    let text = "";
    while (text.length < Math.min(1_000_000, bytes - written)) text += `${lineAt(lines++)}\n`;
    writeFileSync(file, text);
    written += text.length;
  }
  closeSync(file);
  return lines;
}

const VOCABULARY = 200_000;

/** Lines of 1 to 20 words. As in prose, frequencies follow Zipf's law, and common words are shorter. */
export function writeProse(path: string, bytes: number): void {
  const random = seeded(1);
  const letter = () => String.fromCharCode(97 + random() * 26);
  const words = Array.from({ length: VOCABULARY }, (_, rank) =>
    Array.from({ length: 2 + Math.log10(rank + 1) * (0.5 + random()) }, letter).join(""),
  );
  writeLines(path, bytes, () => {
    let line = "";
    for (let left = random() * 20; left > 0; left--) line += `${words[Math.floor(VOCABULARY ** random()) - 1]} `;
    return line.trimEnd();
  });
}

export interface Order {
  id: number;
  customer: number;
  note: string;
}

const CUSTOMERS = 1_000_003;

/** JSON Lines of about 250 bytes, with the IDs 0, 1, 2 and so on. Returns how many. */
export function writeOrders(path: string, bytes: number): number {
  return writeLines(path, bytes, (id) => {
    const order: Order = { id, customer: (id * 7919) % CUSTOMERS, note: id.toString(36).padEnd(210, " lorem ipsum") };
    return JSON.stringify(order);
  });
}
