import { readFile } from "node:fs/promises";
import { FleetError, messageOf } from "../../core/errors.js";
import { analyse } from "../../core/sequences/analysis.js";
import { parseSequenceFile } from "../../core/sequences/file.js";
import { parseMapper } from "../../core/sequences/sequence.js";
import { inout, input, output, remote, type Sequence, sequence, type Variable } from "../../sdk/index.js";

const USE_OF_MODE = { IN: input, OUT: output, INOUT: inout };

/** Reads a sequence's file, and writes the same with the SDK. */
export async function loadSequence(path: string, mapper?: string): Promise<{ steps: Sequence; keep?: Variable[] }> {
  const file = parseSequenceFile(await readText(path), path);
  // Before every name becomes a declared variable, so that a mistyped one gets a suggestion.
  analyse(file);
  const { conservative, barrier } = file;
  const steps = sequence({ conservative, barrier, mapper: mapper === undefined ? file.mapper : parseMapper(mapper) });
  const variables = new Map<string, Variable>();
  for (const { name, initial, sizeBytes, ...traits } of file.variables) {
    variables.set(name, steps.variable(name, initial?.value, { ...traits, size: sizeBytes }));
  }
  const named = (name: string) => {
    if (!variables.has(name)) variables.set(name, steps.variable(name));
    return variables.get(name) as Variable;
  };
  for (const { function: called, name, args, durationMs } of file.calls) {
    const given = args.map((each) =>
      each.mode === "PLAIN" ? each.value : USE_OF_MODE[each.mode](named(each.variable)),
    );
    const call = steps.call(remote(called, { name }), ...given);
    if (durationMs !== undefined) call.lasts(durationMs);
  }
  return { steps, keep: file.keep?.map(named) };
}

async function readText(path: string): Promise<string> {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path));
  } catch (error) {
    throw new FleetError("INVALID_ARGUMENT", `Cannot read ${path} as UTF-8 text: ${messageOf(error)}.`);
  }
}
