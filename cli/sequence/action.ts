import { FleetError } from "../../core/errors.js";
import { toDot, toMermaid } from "../../core/sequences/diagrams.js";
import type { Plan } from "../../core/sequences/plan.js";
import { encodeValue } from "../../core/values/codec.js";
import { connect, type SequenceProgress, sequenceRun } from "../../sdk/index.js";
import { progressBar } from "../../sdk/progress-bar.js";
import type { ClientFlags } from "../client-flags.js";
import { connectionOf } from "../client-flags.js";
import { printValues } from "../results.js";
import { printable, printableJson } from "../terminal.js";
import { loadSequence } from "./load.js";
import { planText } from "./plan-text.js";

const VIEWS = { text: planText, json: (plan: Plan) => JSON.stringify(plan), mermaid: toMermaid, dot: toDot };

export interface SequenceFlags extends ClientFlags {
  plan?: boolean;
  format?: keyof typeof VIEWS;
  json?: boolean;
  mapper?: string;
  detach?: boolean;
  attach?: string;
  cancel?: string;
}

export async function sequenceAction(file: string | undefined, flags: SequenceFlags): Promise<void> {
  const { plan, format, json, mapper, detach, attach, cancel } = flags;
  if ([file, attach, cancel].filter(Boolean).length !== 1 || (!file && (plan || detach))) {
    throw new FleetError("INVALID_ARGUMENT", "Give a file, or --attach ID alone, or --cancel ID alone.");
  }
  if (format && format !== "json" && !plan)
    throw new FleetError("INVALID_ARGUMENT", `--format ${format} needs --plan.`);
  connect(connectionOf(flags));
  if (cancel) return console.log((await sequenceRun(cancel).cancel()) ? "cancelled" : "it had already ended");
  if (attach) return printResults((onProgress) => sequenceRun(attach).result({ onProgress }));

  const { steps, keep } = await loadSequence(file as string, mapper);
  if (plan) {
    const view = format ?? (json ? "json" : "text");
    const text = VIEWS[view](await steps.plan({ keep })).trimEnd();
    return console.log(view === "text" ? printable(text) : printableJson(text));
  }
  if (detach) {
    const { id, warnings } = await steps.submit({ keep });
    for (const warning of warnings) console.error(`taskfleet: ${printable(warning)}`);
    return console.log(id);
  }
  const interrupted = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, () =>
      interrupted.abort(new FleetError("ABORTED", "Interrupted, so the sequence was cancelled.")),
    );
  }
  await printResults((onProgress) => steps.run({ keep, onProgress, signal: interrupted.signal }));
}

/** The bar goes to standard error, and only to a terminal. */
async function printResults(wait: (onProgress?: (progress: SequenceProgress) => void) => Promise<unknown>) {
  const bar = progressBar("calls");
  const results = await wait(bar && (({ calls, ended }) => bar.draw(ended, calls))).finally(() => bar?.stop());
  printValues([encodeValue(results, "the results", false).value]);
}
