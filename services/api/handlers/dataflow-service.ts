import { FleetError, quote } from "../../../core/errors.js";
import { parseId } from "../../../core/ids.js";
import { checkLimit, LIMITS } from "../../../core/limits.js";
import { savedStreams } from "../../store/queries.js";
import type { Scripts } from "../../store/scripts.js";
import type { CallContext } from "../namespace.js";
import type { Handlers } from "./handler.js";

export const dataflowService: Handlers<"DataflowService"> = {
  ListStreams: {
    role: "read",
    async unary({ namespace }, { prefix = "" }) {
      const streams = [...(await savedStreams(namespace.store))].filter(([name]) => name.startsWith(prefix));
      return {
        streams: streams
          .sort(([a], [b]) => (a < b ? -1 : 1))
          .map(([name, { taskId, progress, savedAt }]) => ({ name, taskId, progress, savedAtMs: savedAt })),
      };
    },
  },
  ResetStream: {
    role: "submit",
    async unary(context, { name = "" }) {
      await change(context, { name, reset: true });
      return {};
    },
  },
  OpenStream: {
    role: "submit",
    async unary(context, { name = "" }) {
      const { fence, id } = callingTask(context);
      return { checkpointId: await change(context, { name, fence, taskId: id, limit: LIMITS.streams }) };
    },
  },
  SaveCheckpoint: {
    role: "submit",
    async unary(context, { name = "", checkpointId = "", progress = {} }) {
      const { fence } = callingTask(context);
      const { version = 0, read = 0, late = 0, ended = false } = progress;
      const checkpoint = parseId(checkpointId, "A checkpoint's ID");
      await change(context, { name, fence, checkpoint, progress: { version, read, late, ended } });
      return {};
    },
  },
};

function callingTask({ task }: CallContext) {
  if (task) return task;
  throw new FleetError("PERMISSION_DENIED", "Only the task that runs a stream may open it or save its checkpoint.");
}

/** Gives the ID of the stream's checkpoint. */
async function change({ namespace }: CallContext, input: Scripts["stream"]["input"]): Promise<string | undefined> {
  checkLimit(input.name.length, LIMITS.keyLength, "Characters in a stream's name");
  const { refused, checkpoint } = await namespace.store.run("stream", input);
  const stream = `The stream ${quote(input.name)}`;
  switch (refused) {
    case "stale":
      throw new FleetError("STALE_ATTEMPT", `${stream} was left alone, because this attempt has lost its task.`);
    case "taken":
      throw new FleetError("ABORTED", `${stream} was not opened by this task.`);
    case "expired":
      throw new FleetError("OBJECT_EXPIRED", `${stream} was given a checkpoint that is not a stored put.`);
    case "full":
      throw new FleetError("LIMIT_EXCEEDED", `${stream} would be one over the limit of ${LIMITS.streams}. Reset some.`);
    default:
      return checkpoint;
  }
}
