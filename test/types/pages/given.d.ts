// The reader's own things, which the pages use without defining them.
declare const rows: AsyncIterable<string>;
declare function save(index: number, value: number[]): void;
declare function draw(scene: string): Promise<Buffer>;
declare const image: Buffer;
declare const url: string;
