import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { flush, get } from "taskfleet";
import { describe, expect, onTestFinished, test } from "vitest";
import { add, gated } from "../fixtures/tasks.js";
import { ownFleet } from "../harness/fleet.js";
import { Image, tini } from "../harness/image.js";
import { helm, output, renderChart } from "../harness/manifests.js";
import { ROOT } from "../harness/processes.js";
import { condaProgram } from "../harness/programs.js";
import { until } from "../harness/until.js";

const promtool = condaProgram("prometheus", "promtool");

const LEAST = { image: { repository: "registry.test/taskfleet" }, s3: { location: "s3://fleet" } };
const KEDA = { enabled: true, prometheusUrl: "http://prometheus.test:9090" };
const MOST = {
  ...LEAST,
  env: { OTEL_SERVICE_NAME: 'a: "b"' },
  volumes: [{ name: "ca", secret: { secretName: "ca" } }],
  volumeMounts: [{ name: "ca", mountPath: "/etc/ca" }],
  gateway: { tlsSecretName: "tls" },
  worker: { offers: { gpu: 1 } },
  serviceMonitor: { enabled: true },
  keda: KEDA,
};

describe.skipIf(!helm)("the chart", () => {
  test.each([
    ["the fewest", LEAST],
    ["all", MOST],
  ])("lints with %s settings, and its objects name each other", (_, values) => {
    output(helm!, ["lint", "--strict", "helm", "--values=-"], JSON.stringify(values));
    const objects = renderChart(values);
    for (const part of ["gateway", "worker"]) {
      const { selector, template } = objects[`Deployment/fleet-${part}`].spec;
      const { labels } = template.metadata;
      expect(selector.matchLabels).toEqual(labels);
      expect(objects[`PodDisruptionBudget/fleet-${part}`].spec.selector.matchLabels).toEqual(labels);
      expect(objects).toHaveProperty([`ServiceAccount/${template.spec.serviceAccountName}`]);
      const [{ args, volumeMounts, ports, readinessProbe }] = template.spec.containers;
      const graceSeconds = Number(args.join(" ").match(/--grace=(\d+)s/)[1]);
      expect(template.spec.terminationGracePeriodSeconds).toBeGreaterThan(graceSeconds);
      expect(volumeMounts.map(({ name }) => name)).toEqual(template.spec.volumes.map(({ name }) => name));
      expect(ports).toContainEqual({ name: readinessProbe.httpGet.port, containerPort: 7071 });
    }
    const gateways = objects["Deployment/fleet-gateway"].spec.template;
    expect(objects["Service/fleet-gateway"].spec.selector).toEqual(gateways.metadata.labels);
    expect(gateways.spec.containers[0].readinessProbe.httpGet.scheme).toBe(values === MOST ? "HTTPS" : "HTTP");
    // An upgrade would otherwise undo what KEDA has done.
    expect(objects["Deployment/fleet-worker"].spec.replicas).toBe(values === MOST ? undefined : 2);
  });

  test.each([
    [{ s3: LEAST.s3 }, "Set image.repository"],
    [{ image: LEAST.image }, "Set s3.location"],
    [{ ...LEAST, keda: { enabled: true } }, "Set keda.prometheusUrl"],
  ])("names a value that is missing (%#)", (values, message) => {
    expect(() => renderChart(values)).toThrow(message);
  });

  test.skipIf(!tini || !promtool)(
    "starts its pods from the Dockerfile's own steps, scales from zero, and drains a worker",
    { timeout: 240_000 },
    async () => {
      const folder = mkdtempSync(join(tmpdir(), "tf-image-"));
      onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
      const [image, fleet] = await Promise.all([Image.build(folder), ownFleet({ gateways: 0, workers: [] })]);
      expect(image.user).toMatch(/^[1-9]\d*:/);
      expect(await image.start(image.command).line(/^Usage: taskfleet/)).toBeTruthy();

      const [ADMIN_TOKEN, METRICS_TOKEN] = [0, 1].map(() => randomBytes(32).toString("hex"));
      const secret = { REDIS_URL: fleet.redis.url, ADMIN_TOKEN, METRICS_TOKEN };
      const objects = renderChart({ ...LEAST, s3: { location: fleet.blobs }, keda: KEDA });
      const containerOf = (name) => objects[name].spec.template.spec.containers[0];
      const startPod = (name, ...flags) => {
        const { args, env } = containerOf(name);
        const pairs = env.map(({ name, value, valueFrom }) => [name, value ?? secret[valueFrom.secretKeyRef.key]]);
        return image.start([...args, ...flags], Object.fromEntries(pairs));
      };
      const probe = (name, url) => {
        const { startupProbe, livenessProbe, readinessProbe } = containerOf(name);
        const paths = [startupProbe, livenessProbe, readinessProbe].map(({ httpGet }) => httpGet.path);
        return Promise.all(paths.map(async (path) => (await fetch(url + path)).status));
      };
      const loopback = ["--host=127.0.0.1", "--http-port=0"];

      expect(await startPod("Job/fleet-tokens").exited).toBe(0);
      const gateway = startPod("Deployment/fleet-gateway", ...loopback, "--port=0");
      const [, address, gatewayUrl] = await gateway.line(/^ready: gateway on (\S+), HTTP on (\S+)/m);
      expect(await probe("Deployment/fleet-gateway", gatewayUrl)).toEqual([200, 200, 200]);
      const client = { TASKFLEET_ADDRESS: address!, TASKFLEET_TOKEN: ADMIN_TOKEN! };
      await image.start(["taskfleet", "deploy", `${ROOT}test/fixtures/tasks.ts`], client).line(/^deployed/m);
      fleet.connect({ address, token: ADMIN_TOKEN });

      const { triggers } = objects["ScaledObject/fleet-worker"].spec;
      const answers = (expected) => async () => {
        const reply = await fetch(`${gatewayUrl}/metrics`, { headers: { authorization: `Bearer ${METRICS_TOKEN}` } });
        return checkQueries(triggers, await reply.text(), expected, folder);
      };
      await until("KEDA wants no worker", answers({ actors: 0, cpu: 0, running: 0 }));
      const sums = [1, 2, 3].map((n) => add.remote(n, n));
      const slow = gated.remote(fleet.path("gate"), 7);
      await flush();
      await until("KEDA wants four CPUs", answers({ actors: 0, cpu: 4, running: 0 }));

      const worker = startPod("Deployment/fleet-worker", ...loopback);
      const openGate = () => writeFileSync(fleet.path("gate"), "");
      onTestFinished(openGate);
      const [, workerUrl] = await worker.line(/^ready: .*HTTP on (\S+)/m);
      expect(await probe("Deployment/fleet-worker", workerUrl)).toEqual([200, 200, 200]);
      expect(await get(sums)).toEqual([2, 4, 6]);
      await until("KEDA keeps the worker", answers({ actors: 0, cpu: 1, running: 1 }));

      const drained = worker.stop("SIGTERM");
      await expect.poll(() => probe("Deployment/fleet-worker", workerUrl)).toEqual([200, 200, 503]);
      openGate();
      expect([await slow.get(), await drained]).toEqual([7, 0]);
    },
  );
});

/** Has promtool ask the triggers' queries of two gateways that gave this scrape. It throws if an answer differs. */
function checkQueries(triggers, scrape: string, expected: Record<string, number>, folder: string): string {
  const input_series = [...scrape.matchAll(/^(\w+)\{(.*)\} (\S+)$/gm)].flatMap(([, name, labels, value]) =>
    ["a", "b"].map((pod) => ({
      series: `${name}{${labels},namespace="jobs",service="fleet-gateway",pod="${pod}"}`,
      values: value,
    })),
  );
  const promql_expr_test = triggers.map(({ metadata: { query } }) => ({
    expr: query,
    exp_samples: [{ value: expected[query.match(/(?:resource|state)="(\w+)"/)[1]] }],
  }));
  const file = join(folder, "queries.yaml");
  writeFileSync(file, JSON.stringify({ tests: [{ input_series, promql_expr_test }] }));
  return output(promtool!, ["test", "rules", file]);
}
