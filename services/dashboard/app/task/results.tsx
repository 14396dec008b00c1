import { formatSize } from "../../../../core/units.js";
import type { Result, Task } from "../../../../proto/gen/index.js";
import { Card } from "../components/card.js";
import { Loaded } from "../components/loaded.js";
import { useRpc } from "../live.js";
import { describeBytes } from "./arguments.js";
import { JsonText } from "./json-text.js";

const MAX_SHOWN = 10;

export function Results({ task: { resultPreview, released, returnIds = [] } }: { task: Task }) {
  return (
    <Card title="Result" tone="done" aside={returnIds.length > MAX_SHOWN && `the first ${MAX_SHOWN} returns`}>
      {resultPreview ? (
        <JsonText json={resultPreview} />
      ) : released ? (
        <p class="muted">The result has been released: it was delivered, freed or has expired.</p>
      ) : (
        <Stored objectIds={returnIds.slice(0, MAX_SHOWN)} />
      )}
    </Card>
  );
}

function Stored({ objectIds }: { objectIds: string[] }) {
  const live = useRpc("ObjectService", "Get", { objectIds }, { everyMs: false });
  return (
    <Loaded live={live}>{({ results = [] }) => results.map((one) => <One key={one.objectId} result={one} />)}</Loaded>
  );
}

function One({ result: { objectId, json, raw, large, failure } }: { result: Result }) {
  if (json !== undefined) return <JsonText json={json} />;
  if (failure) return <p class="muted">{failure.message}</p>;
  return (
    <p class="muted">
      {large ? formatSize(large.sizeBytes ?? 0) : describeBytes(raw, "bytes")}. Read it with{" "}
      <code>taskfleet get {objectId}</code>.
    </p>
  );
}
