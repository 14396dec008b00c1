import { Command } from "commander";
import type { Task } from "../../proto/gen/index.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, toggle } from "../flags.js";
import { completeId, ID_HELP } from "../ids.js";
import { printable } from "../terminal.js";

const SHOWN_STEPS = 12;

export const why = addFlags(new Command("why"), clientFlags(), [toggle("--json", "print the tasks as JSON")])
  .description("say what a task waits for, following its dependencies to the root cause")
  .argument("<id>", ID_HELP)
  .addHelpText("after", "\nExample:\n  taskfleet why 5f3a09c2")
  .action(async (prefix: string, flags: ClientFlags & { json?: boolean }) => {
    const transport = openTransport(flags);
    const id = await completeId(transport, prefix);
    const reply = await transport.call("TaskService", "GetTask", { id, explain: true });
    const chain = [reply.task ?? {}, ...(reply.causes ?? [])];
    if (flags.json) return console.log(JSON.stringify(chain, null, 2));
    const lines = chain.map((task, depth) => `${depth === 0 ? "" : "waits for "}${describe(task)}`);
    if (lines.length > SHOWN_STEPS) lines.splice(SHOWN_STEPS / 2, lines.length - SHOWN_STEPS, "…");
    console.log(printable(lines.join("\n")));
  });

function describe({ id, summary, state = "TASK_STATE_UNSPECIFIED", waiting, failure }: Task): string {
  const detail = waiting?.message ?? failure?.message ?? "It has finished.";
  return `${summary} ${id} ${state.replace("TASK_STATE_", "")}\n  ${detail}`;
}
