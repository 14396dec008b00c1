import { type Document, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { z } from "zod";
import { isRecord } from "../checks.js";
import { FleetError, messageOf, quote } from "../errors.js";
import { checkName } from "../names.js";
import { parseDuration, parseSize } from "../units.js";
import { type Argument, parseMapper, type Sequence, type Variable } from "./sequence.js";

/** A mapping that refuses unknown keys, and lists the ones that it knows. */
function fields<Shape extends z.ZodRawShape>(shape: Shape, hint = "") {
  const known = Object.keys(shape).join(", ");
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `unknown key ${quote(issue.keys[0] ?? "")}. The keys here are ${known}.${hint}`
        : `expected a mapping with the keys ${known}.`,
  });
}

/** Lets a parser that throws report through the schema, which knows the place. */
function checked<In, Out>(parse: (input: In) => Out) {
  return (input: In, context: z.RefinementCtx): Out => {
    try {
      return parse(input);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
      return z.NEVER;
    }
  };
}

/** Anything but a mapping is short for `{ value: it }`. */
const orValue = (given: unknown) => (isRecord(given) ? given : { value: given });
const OBJECT_HINT = " To pass an object, write { value: { ... } }.";

const name = z.string().min(1);
const amount = z.union([z.number(), z.string()], "expected a number, or text with a unit.");

const argument = fields(
  { input: name.optional(), output: name.optional(), inout: name.optional(), value: z.unknown().optional() },
  OBJECT_HINT,
)
  .refine((given) => Object.keys(given).length === 1, `give exactly one of input, output, inout, value.${OBJECT_HINT}`)
  .transform(({ input, output, inout, value }): Argument<unknown> => {
    if (input) return { mode: "IN", variable: input };
    if (output) return { mode: "OUT", variable: output };
    return inout ? { mode: "INOUT", variable: inout } : { mode: "PLAIN", value };
  });

const variable = fields(
  {
    value: z.unknown().optional(),
    external: z.boolean().optional(),
    scalar: name.optional(),
    size: amount.transform(checked((size) => parseSize(size, "a size"))).optional(),
  },
  OBJECT_HINT,
);

const call = fields({
  function: name,
  args: z.array(z.preprocess(orValue, argument)).optional(),
  name: z
    .string()
    .transform(checked((text) => checkName(text, "a name")))
    .optional(),
  duration: amount.transform(checked((duration) => parseDuration(duration, "a duration"))).optional(),
});

const file = fields({
  // A Map, because a variable may be called `__proto__`.
  variables: z
    .preprocess(
      (given) => (isRecord(given) ? new Map(Object.entries(given)) : given),
      z.map(name, z.preprocess(orValue, variable), "expected a mapping from names to values."),
    )
    .optional(),
  calls: z.array(call, "expected a list of calls."),
  keep: z.array(name).optional(),
  mapper: z.string().transform(checked(parseMapper)).optional(),
  conservative: z.boolean().optional(),
  barrier: z.boolean().optional(),
});

type Refuse = (offset: number | undefined, problem: string) => FleetError;

/** Reads a sequence written in YAML or JSON. Errors start with `source` and the line. */
export function parseSequenceFile(text: string, source: string): Sequence<unknown> {
  const lines = text.split(/\r\n?|\n/);
  const lineCounter = new LineCounter();
  const refuse: Refuse = (offset, problem) =>
    new FleetError("INVALID_ARGUMENT", `${source}:${lineCounter.linePos(offset ?? 0).line}: ${problem}`);
  // The library's own check for repeated keys compares all pairs, so `checkNodes` does it.
  const document = parseDocument(lines.join("\n"), {
    lineCounter,
    merge: true,
    prettyErrors: false,
    uniqueKeys: false,
  });
  const [broken] = [...document.errors, ...document.warnings];
  if (broken?.code === "MULTIPLE_DOCS") throw refuse(broken.pos[0], "a file holds one sequence; a second starts here.");
  if (broken) {
    const line = lines[lineCounter.linePos(broken.pos[0]).line - 1] ?? "";
    throw refuse(broken.pos[0], `not valid YAML or JSON: ${quote(broken.message)}, in ${quote(line)}.`);
  }
  checkNodes(document, /\.json$/i.test(source), refuse);

  if (document.contents === null) throw refuse(0, "the file is empty. A sequence needs at least `calls: []`.");

  const parsed = file.safeParse(contentsOf(document, refuse));
  if (!parsed.success) {
    // A mistyped key also shows as a missing one; the first is the cause.
    const { issues } = parsed.error;
    const { path = [], message = "" } = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0] ?? {};
    throw refuse(offsetOf(document, path), path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message);
  }
  const { variables, calls, ...options } = parsed.data;
  return {
    ...options,
    variables: [...(variables ?? [])].map(
      ([name, { value, size, ...traits }]): Variable<unknown> => ({
        name,
        initial: value === undefined ? undefined : { value },
        sizeBytes: size,
        ...traits,
      }),
    ),
    calls: calls.map(({ args, duration, ...rest }) => ({ ...rest, args: args ?? [], durationMs: duration })),
  };
}

/** Refuses what would be read as something other than what was written. */
function checkNodes(document: Document, isJson: boolean, refuse: Refuse): void {
  visit(document, {
    Map(_, map) {
      const seen = new Set<string>();
      for (const { key, value } of map.items) {
        if (!isScalar(key)) throw refuse(map.range?.[0], "a key must be plain text.");
        if (typeof key.value === "symbol") continue;
        const text = String(key.value);
        if (seen.has(text)) throw refuse(key.range?.[0], `the key ${quote(text)} appears twice.`);
        seen.add(text);
        if (value === null || (isScalar(value) && value.value === null && value.source === "")) {
          throw refuse(
            key.range?.[0],
            `nothing follows ${quote(text)}. Give it a value (null, [] and {} count), or remove it.`,
          );
        }
      }
    },
    Scalar(place, { value, source = "", range, type }) {
      // YAML would read these as text: the NaN and Infinity that some programs write, or a mistyped null.
      if (isJson && place !== "key" && type === "PLAIN" && typeof value === "string") {
        throw refuse(range?.[0], `${quote(source)} is not a JSON value. Add quotes to pass it as text.`);
      }
      if (typeof value !== "number") return;
      if (/^[-+]?0\d+$/.test(source)) {
        throw refuse(
          range?.[0],
          `${quote(source)} has a leading zero. Remove it for a number, or add quotes for text.`,
        );
      }
      if (/^[-+]?\d+$/.test(source) && !Number.isSafeInteger(value)) {
        throw refuse(
          range?.[0],
          `${quote(source)} has more digits than a number holds. Add quotes to pass it as text.`,
        );
      }
    },
  });
}

function contentsOf(document: Document, refuse: Refuse): unknown {
  try {
    return document.toJS();
  } catch (error) {
    // An alias with no anchor, or aliases that multiply.
    throw refuse(0, `not valid YAML: ${quote(messageOf(error))}.`);
  }
}

/** Where the node at `path` starts, or else its nearest ancestor. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number | undefined {
  const node = document.getIn(path, true);
  if (isNode(node)) return node.range?.[0];
  return path.length > 0 ? offsetOf(document, path.slice(0, -1)) : undefined;
}
