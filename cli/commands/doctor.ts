import { formatDuration } from "../../core/units.js";
import type { DiagnoseResponse, Finding } from "../../proto/gen/index.js";
import { VERSION } from "../../services/host/version.js";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { EXIT } from "../exit-codes.js";
import { printTable } from "../table.js";

const SKEW_MS = 5000;

export const doctor = clientCommand("doctor", "check Redis, the blob store, versions and clocks", [
  "",
  "--json",
]).action(async (flags: JsonFlags) => {
  const reply = await openTransport(flags).call("OperationsService", "Diagnose", {});
  const findings = [...(reply.findings ?? []), checkThisCommand(reply)];
  if (findings.some(({ verdict }) => verdict === "PROBLEM")) process.exitCode = EXIT.FAILED;
  if (flags.json) return printJson(findings);
  const rows = findings.map(({ check = "", verdict = "", message = "" }) => [check, verdict.toLowerCase(), message]);
  await printTable(["CHECK", "VERDICT", "FINDING"], rows);
});

function checkThisCommand({ version, nowMs = 0 }: DiagnoseResponse): Finding {
  const finding = (verdict: string, message: string) => ({ check: "this-command", verdict, message });
  const skewMs = Math.abs(Date.now() - nowMs);
  if (version !== VERSION) return finding("WARNING", `It is taskfleet ${VERSION}, and the gateway has ${version}.`);
  if (skewMs < SKEW_MS) return finding("OK", "It has the gateway's version, and its clock agrees with Redis's.");
  return finding("WARNING", `Its clock is ${formatDuration(skewMs)} off Redis's, so --since and --until will mislead.`);
}
