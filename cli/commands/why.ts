import type { Task } from "../../proto/gen/index.js";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { completeId, ID_HELP } from "../ids.js";
import { printable } from "../terminal.js";

const SHOWN_STEPS = 12;

export const why = clientCommand("why", "say what a task waits for, following its dependencies to the root cause", [
  "5f3a09c2",
])
  .argument("<id>", ID_HELP)
  .action(async (prefix: string, flags: JsonFlags) => {
    const transport = openTransport(flags);
    const id = await completeId(transport, prefix);
    const reply = await transport.call("TaskService", "GetTask", { id, explain: true });
    const chain = [reply.task ?? {}, ...(reply.causes ?? [])];
    if (flags.json) return printJson(chain);
    const lines = chain.map((task, depth) => `${depth === 0 ? "" : "waits for "}${describe(task)}`);
    if (lines.length > SHOWN_STEPS) lines.splice(SHOWN_STEPS / 2, lines.length - SHOWN_STEPS, "…");
    console.log(printable(lines.join("\n")));
  });

function describe({ id, summary, state = "TASK_STATE_UNSPECIFIED", waiting, failure }: Task): string {
  const detail = waiting?.message ?? failure?.message ?? "It has finished.";
  return `${summary} ${id} ${state.replace("TASK_STATE_", "")}\n  ${detail}`;
}
