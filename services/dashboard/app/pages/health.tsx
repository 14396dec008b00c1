import type { Finding } from "../../../../proto/gen/index.js";
import { Badge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Loaded } from "../components/loaded.js";
import { Page } from "../components/page.js";
import { type Column, Table } from "../components/table.js";
import { enumWord } from "../format.js";
import { useRpc } from "../live.js";
import type { StateWord } from "../states.js";

const TONES: Record<string, StateWord> = { OK: "done", WARNING: "waiting" };

const COLUMNS: Column<Finding>[] = [
  { title: "Check", cell: ({ check }) => check },
  {
    title: "Verdict",
    cell: ({ verdict = "" }) => <Badge tone={TONES[verdict] ?? "failed"}>{enumWord(verdict)}</Badge>,
  },
  { title: "Finding", kind: "prose", cell: ({ message }) => message },
];

export function Health() {
  const live = useRpc("OperationsService", "Diagnose", {}, { everyMs: 30_000 });
  return (
    <Page title="Health" beside={live.data && <span class="muted">taskfleet {live.data.version}</span>}>
      <Loaded live={live}>
        {({ findings }) => (
          <Card>
            <Table rows={findings} columns={COLUMNS} keyOf={({ check, message }) => `${check} ${message}`} />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
