// From a stack trace and a bundle to the lines of source that the trace names.
import { unescape } from "node:querystring";
import { z } from "zod";
import type { SourceExcerpt } from "../../proto/gen/index.js";

const MAP_COMMENT = "//# sourceMappingURL=data:application/json;base64,";
const MAX_EXCERPTS = 5;
const LINES_AROUND = 4;
const MAX_LINE_LENGTH = 240;

const SourceMap = z.object({ sources: z.array(z.string()), sourcesContent: z.array(z.string().nullable()) });

/** The texts in a bundle's inline source map, by path. None if it has no readable map: any client may deploy. */
export function sourcesIn(bundle: Buffer): Map<string, string> {
  const start = bundle.lastIndexOf(MAP_COMMENT);
  if (start < 0) return new Map();
  try {
    const text = Buffer.from(bundle.toString("latin1", start + MAP_COMMENT.length), "base64").toString();
    const { sources, sourcesContent } = SourceMap.parse(JSON.parse(text));
    return new Map(
      sources.flatMap((source, index) => {
        const content = sourcesContent[index];
        return content ? [[unescape(source).replace(/^(\.\.\/)+/, ""), content] as const] : [];
      }),
    );
  } catch {
    return new Map();
  }
}

/** One for each of the innermost frames that lie in `sources`. */
export function excerptsOf(stack: string, sources: ReadonlyMap<string, string>): SourceExcerpt[] {
  // A frame has the path under the folder that the bundle ran in, so the longest path that ends it is its file.
  const paths = [...sources.keys()].sort((a, b) => b.length - a.length);
  const excerpts: SourceExcerpt[] = [];
  for (const frame of stack.split("\n")) {
    const place = /^ +at (.*):(\d+):(\d+)\)?$/.exec(frame);
    if (!place || frame.includes("node_modules")) continue;
    const file = unescape(place[1] ?? "").replaceAll("\\", "/");
    const path = paths.find((path) => file.endsWith(`/${path}`));
    if (path === undefined) continue;
    const line = Number(place[2]);
    const all = (sources.get(path) ?? "").replace(/^\uFEFF/, "").split(/\r\n|[\n\r\u2028\u2029]/);
    if (line < 1 || line > all.length) continue;
    const firstLine = Math.max(1, line - LINES_AROUND);
    const lines = all.slice(firstLine - 1, line + LINES_AROUND).map((text) => text.slice(0, MAX_LINE_LENGTH));
    if (excerpts.push({ path, line, firstLine, lines }) === MAX_EXCERPTS) break;
  }
  return excerpts;
}
