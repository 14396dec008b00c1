import { z } from "zod";

const ids = z.array(z.string()).default([]);

/** The parts of WfFormat 1.5 (wfcommons.org) that a replay needs. The recorded commands are never read. */
const wfFormat = z.object({
  workflow: z.object({
    specification: z.object({
      tasks: z.array(z.object({ id: z.string(), parents: ids, inputFiles: ids, outputFiles: ids })),
      files: z.array(z.object({ id: z.string(), sizeInBytes: z.number().nonnegative() })).default([]),
    }),
    execution: z.object({
      tasks: z.array(z.object({ id: z.string(), runtimeInSeconds: z.number().nonnegative() })),
    }),
  }),
});

export interface TraceTask {
  id: string;
  parents: string[];
  inputFiles: string[];
  outputFiles: string[];
  runtimeSeconds: number;
}

export interface Trace {
  /** Each after its parents. */
  tasks: TraceTask[];
  fileBytes: Map<string, number>;
}

/** Reads the text of a WfFormat file. */
export function parseTrace(text: string): Trace {
  const parsed = wfFormat.safeParse(JSON.parse(text));
  if (!parsed.success) {
    throw new Error(
      `This is not a WfFormat 1.5 trace:\n${z.prettifyError({ issues: parsed.error.issues.slice(0, 3) })}`,
    );
  }
  const { specification, execution } = parsed.data.workflow;
  const runtimes = new Map(execution.tasks.map((task) => [task.id, task.runtimeInSeconds]));
  const tasks = specification.tasks.map((task): TraceTask => {
    const runtimeSeconds = runtimes.get(task.id);
    if (runtimeSeconds === undefined) throw new Error(`Task ${JSON.stringify(task.id)} has no recorded runtime.`);
    return {
      id: task.id,
      parents: [...new Set(task.parents)],
      inputFiles: [...new Set(task.inputFiles)],
      outputFiles: [...new Set(task.outputFiles)],
      runtimeSeconds,
    };
  });
  const fileBytes = new Map(specification.files.map((file) => [file.id, file.sizeInBytes]));
  return { tasks: parentsFirst(tasks), fileBytes };
}

/** A trace lists its tasks in any order, and a sequence must write a file before it reads it. */
function parentsFirst(tasks: TraceTask[]): TraceTask[] {
  const entries = new Map<string, { task: TraceTask; missing: number; children: string[] }>();
  for (const task of tasks) {
    if (entries.has(task.id)) throw new Error(`Two tasks have the ID ${JSON.stringify(task.id)}.`);
    entries.set(task.id, { task, missing: task.parents.length, children: [] });
  }
  for (const { id, parents } of tasks) {
    for (const parent of parents) {
      const entry = entries.get(parent);
      if (!entry) throw new Error(`Task ${JSON.stringify(id)} has an unknown parent, ${JSON.stringify(parent)}.`);
      entry.children.push(id);
    }
  }
  const ordered = [...entries.values()].filter(({ missing }) => missing === 0);
  for (const { children } of ordered) {
    for (const id of children) {
      const child = entries.get(id);
      if (child && --child.missing === 0) ordered.push(child);
    }
  }
  const stuck = [...entries.values()].find(({ missing }) => missing > 0);
  if (stuck) throw new Error(`Task ${JSON.stringify(stuck.task.id)} waits for a cycle of parents.`);
  return ordered.map(({ task }) => task);
}
