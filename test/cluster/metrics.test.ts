import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { MAX_COUNTED_FUNCTIONS } from "../../core/activity.js";
import { flush, wait } from "../../sdk/index.js";
import { freePorts } from "../../services/host/free-ports.js";
import { fails, noop, rare } from "../fixtures/operations.js";
import { Collector } from "../harness/collector.js";
import { sharedFleet } from "../harness/fleet.js";
import { ROOT } from "../harness/processes.js";
import { condaProgram } from "../harness/programs.js";
import { until } from "../harness/until.js";

const PROMETHEUS = condaProgram("prometheus", "prometheus");
const TRACE_ID = "0af7651916cd43dd8448eb211c80319c";

const fleet = sharedFleet({ entry: "test/fixtures/operations.ts" });
const collector = new Collector();

const scrape = async (headers = {}) => fetch(`${fleet.gateways[0]!.httpUrl}/metrics`, { headers });
const lines = async (headers = {}) => (await (await scrape(headers)).text()).split("\n");

beforeAll(async () => {
  const { env } = await collector.start();
  await fleet.addGateway([], { ...env, OTEL_TRACES_EXPORTER: "none", OTEL_METRIC_EXPORT_INTERVAL: "500" });
  const refs = [...Array.from({ length: 100 }, (_, at) => noop.remote(at)), fails.options({ retries: 2 }).remote("no")];
  await wait(refs, { count: refs.length });
  for (let at = 0; at < 3; at++) rare.options({ resources: { cpu: 4 } }).remote(at);
  await flush();
});
afterAll(() => collector.stop());

test("the metrics count what happened, and say what is wanted", async () => {
  const of = (name: string, labels: string) => `taskfleet_${name}{fleet_namespace="default",${labels}`;
  const expected = [
    of("tasks_submitted_total", 'function="noop"} 100'),
    of("tasks_ended_total", 'function="fails",state="failed"} 1'),
    of("task_retries_total", 'function="fails"} 2'),
    of("task_run_seconds_count", 'function="fails"} 3'),
    of("task_wait_seconds_bucket", 'function="noop",le="+Inf"} 100'),
    of("tasks", 'function="rare",state="waiting"} 3'),
    of("resource_capacity", 'resource="cpu"} 2'),
    of("resource_demand", 'resource="cpu"} 12'),
  ];
  await expect.poll(lines, { timeout: 30_000 }).toEqual(expect.arrayContaining(expected));
  expect((await lines()).filter((line) => !/^(#|taskfleet_|$)/.test(line))).toEqual([]);
});

test("a gateway pushes them over OTLP only where it is told to", async () => {
  const done = await until("they arrive", () => {
    const { resourceMetrics = [] } = JSON.parse(collector.requests.at(-1)?.body ?? "{}");
    const metrics = resourceMetrics[0]?.scopeMetrics.flatMap((scope) => scope.metrics);
    const points = metrics?.find((metric) => metric.name === "taskfleet_tasks_ended")?.sum.dataPoints;
    return points?.find((point) => point.asDouble === 100);
  });
  expect(JSON.stringify(done.attributes)).toContain("noop");
  expect(new Set(collector.requests.map(({ path }) => path))).toEqual(new Set(["/v1/metrics"]));
});

test("a failed attempt is logged with its trace, and without its message", async () => {
  const traceparent = `00-${TRACE_ID}-b7ad6b7169203331-01`;
  await fleet.api.call("TaskService", "Submit", {
    tasks: [{ function: "fails", args: [{ json: '"secret"' }], traceparent }],
  });
  const worker = fleet.workers[0]!;
  const line = await until("it is logged", () => worker.stderr.split("\n").find((text) => text.includes(TRACE_ID)));
  expect(JSON.parse(line)).toMatchObject({ trace_id: TRACE_ID, function: "fails", error: "TypeError", attempt: 0 });
  expect(worker.stderr).not.toContain("secret");
});

test.skipIf(!PROMETHEUS)("Prometheus scrapes two gateways, runs the rules and answers the dashboard", async () => {
  const targets = fleet.gateways.map(({ httpUrl }) => new URL(httpUrl).host);
  const config = {
    global: { scrape_interval: "500ms", evaluation_interval: "500ms" },
    rule_files: [`${ROOT}deploy/alerts.yaml`],
    scrape_configs: [{ job_name: "taskfleet", static_configs: [{ targets }] }],
  };
  writeFileSync(fleet.path("prometheus.yml"), JSON.stringify(config));
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  const flags = [`--config.file=${fleet.path("prometheus.yml")}`, `--storage.tsdb.path=${fleet.path("tsdb")}`];
  const prometheus = spawn(PROMETHEUS!, [...flags, `--web.listen-address=${address}`], { stdio: "ignore" });
  const exited = once(prometheus, "exit");
  onTestFinished(async () => {
    prometheus.kill("SIGKILL");
    await exited;
  });
  const ask = async (path: string) => (await fetch(`http://${address}/api/v1/${path}`)).json();
  const query = async (expr: string) => (await ask(`query?query=${encodeURIComponent(expr)}`)).data.result;

  const dashboard = JSON.parse(readFileSync(`${ROOT}deploy/grafana-dashboard.json`, "utf8"));
  const values: Record<string, string> = { $namespace: "default", $function: ".*", $__rate_interval: "1m" };
  const queries = dashboard.panels.flatMap((panel) =>
    panel.targets.map(({ expr }) => expr.replace(/\$\w+/g, (name: string) => values[name])),
  );
  await until("both gateways are scraped twice", async () => {
    return (await query("count_over_time(taskfleet_tasks_ready[1m]) > 1")).length === 2;
  });
  for (const expr of queries) expect(await query(expr), expr).not.toEqual([]);
  const stored = await query(queries.find((expr: string) => /taskfleet_tasks\{(?!.*state=~)/.test(expr)));
  expect(stored.find(({ metric }) => metric.state === "done").value[1]).toBe("100");

  const rules = async () => (await ask("rules")).data.groups[0].rules;
  await until("every rule has run", async () => (await rules()).every((rule) => rule.health === "ok"));
  const named = new Set<string>(JSON.stringify(await rules()).match(/taskfleet_\w+/g));
  for (const name of named) expect(await query(name), name).not.toEqual([]);
});

test("functions past the limit share one label", async () => {
  const names = Array.from({ length: MAX_COUNTED_FUNCTIONS + 20 }, (_, at) => `f${at}`);
  const source = names.map((name) => `export const ${name} = task("${name}", () => 1);`).join("\n");
  writeFileSync(fleet.path("many.ts"), `import { task } from "taskfleet";\n${source}`);
  await fleet.deploy(fleet.path("many.ts"));
  const tasks = names.map((name) => ({ function: name, options: { delayMs: 3_600_000 } }));
  await fleet.api.call("TaskService", "Submit", { tasks });
  const submitted = (await lines()).filter((line) => line.startsWith("taskfleet_tasks_submitted_total"));
  expect(submitted).toHaveLength(MAX_COUNTED_FUNCTIONS + 1);
  expect(submitted).toContainEqual(expect.stringContaining('function="(other)"} 23'));
});

test("once there are tokens, a scrape needs one and sees only its namespace", async () => {
  const flags = ["--redis", fleet.redis.url, "--namespace", "other", "--role", "read"];
  const secret = (await fleet.command(["token", "create", ...flags])).stdout.trim();
  const seen = (await lines({ authorization: `Bearer ${secret}` })).join("\n");
  expect(seen).toContain('fleet_namespace="other"');
  expect(seen).not.toContain('fleet_namespace="default"');
  expect((await scrape()).status).toBe(401);
  expect((await scrape({ authorization: "Bearer tf_wrong" })).status).toBe(401);
});
