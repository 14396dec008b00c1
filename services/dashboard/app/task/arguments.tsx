import { formatSize } from "../../../../core/units.js";
import type { Task, Value } from "../../../../proto/gen/index.js";
import { Card } from "../components/card.js";
import { shortId, TaskLink } from "../components/links.js";
import { formatCount } from "../format.js";
import { useRpc } from "../live.js";
import { JsonText } from "./json-text.js";

const MAX_SHOWN = 20;

export function Arguments({ task: { spec = {}, summary } }: { task: Task }) {
  const { args = [] } = spec;
  if (args.length === 0) return null;
  return (
    <Card title="Arguments" aside={args.length > MAX_SHOWN && `the first ${MAX_SHOWN} of ${formatCount(args.length)}`}>
      <ol class="values">
        {args.slice(0, MAX_SHOWN).map((value, position) => (
          <li key={position}>
            <Argument value={value} />
            {value.slots?.slice(0, MAX_SHOWN).map(({ path = [], objectId }) => (
              <p key={path.join()}>
                <code>.{path.join(".")}</code> is <Reference id={objectId} />
              </p>
            ))}
          </li>
        ))}
      </ol>
      {args.some(({ cbor }) => cbor) && <pre class="value">{summary}</pre>}
    </Card>
  );
}

function Argument({ value: { json, raw, cbor, objectId } }: { value: Value }) {
  if (json !== undefined) return <JsonText json={json} />;
  if (objectId) return <Reference id={objectId} />;
  return <span class="muted">{describeBytes(raw ?? cbor, cbor ? "CBOR" : "bytes")}</span>;
}

/** Bytes arrive as base64. */
export function describeBytes(base64: unknown, what: string): string {
  return `${formatSize(atob(typeof base64 === "string" ? base64 : "").length)} of ${what}`;
}

function Reference({ id }: { id: string | undefined }) {
  const { data, error } = useRpc("TaskService", "GetTask", { id }, { everyMs: false });
  if (!data?.task) {
    return (
      <span class="muted">
        the object <code title={id}>{shortId(id)}</code> {error && "(a put, or the result of a task that has expired)"}
      </span>
    );
  }
  return (
    <span>
      the result of <TaskLink id={data.task.id} /> <code>{data.task.summary}</code>
    </span>
  );
}
