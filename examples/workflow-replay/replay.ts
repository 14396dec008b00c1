import { randomBytes } from "node:crypto";
import { input, type Mapper, output, type SequencePlan, sequence, type Variable } from "taskfleet";
import { replayTask } from "./index.js";
import type { Trace } from "./trace.js";

export interface Scale {
  /** Seconds of replay for each recorded second. */
  time: number;
  /** Bytes of replay for each recorded byte. */
  size: number;
}

/** A call for each task and a variable for each file. The trace's `parents` give the calls' order, and no edges. */
export function toSequence({ tasks, fileBytes }: Trace, scale: Scale, mapper?: Mapper) {
  const steps = sequence({ mapper });
  const files = new Map<string, Variable<Buffer>>();
  const sizeOf = (file: string) => Math.ceil((fileBytes.get(file) ?? 0) * scale.size);
  const variableOf = (file: string, isRead: boolean) => {
    const size = sizeOf(file);
    // A file that is read before any task writes it is one of the workflow's inputs.
    const variable =
      files.get(file) ??
      steps.variable<Buffer>(`${files.size} ${file.slice(-80)}`, isRead ? randomBytes(size) : undefined, { size });
    files.set(file, variable);
    return variable;
  };
  for (const { id, inputFiles, outputFiles, runtimeSeconds } of tasks) {
    const durationMs = runtimeSeconds * scale.time * 1000;
    const reads = inputFiles.map((file) => input(variableOf(file, true)));
    const writes = outputFiles.map((file) => output(variableOf(file, false)));
    const named = replayTask.options({ name: id.slice(-200) });
    steps.call(named, durationMs, outputFiles.map(sizeOf), ...reads, ...writes).lasts(durationMs);
  }
  return steps;
}

/** Compares the pairs of tasks that the plan joins by a RAW edge with those that the trace declares. */
export function compareEdges({ tasks }: Trace, { edges }: SequencePlan) {
  const pair = (parent = "", child = "") => JSON.stringify([parent, child]);
  const declared = new Set(tasks.flatMap(({ id, parents }) => parents.map((parent) => pair(parent, id))));
  const inferred = new Set(
    edges.flatMap(({ from, to, kind }) => (kind === "RAW" ? [pair(tasks[from]?.id, tasks[to]?.id)] : [])),
  );
  return {
    inferred: inferred.size,
    missing: [...declared].filter((edge) => !inferred.has(edge)),
    extra: [...inferred].filter((edge) => !declared.has(edge)),
  };
}
