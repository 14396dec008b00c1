import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { flush, get } from "taskfleet";
import { range, sum } from "../workloads.js";
import { type Figures, independentRate, type Probe } from "./probe.js";
import { BUDGET, callApi, nap, startTime } from "./tasks.js";

async function listen(handler: RequestListener): Promise<string> {
  const server = createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export const budgets: Probe = async (start) => {
  await start({ workers: range(4).map(() => ["--cpus", "1"]) });
  let arrivals: { at: number; requests: number; tokens: number }[] = [];
  const url = await listen((request, response) => {
    arrivals.push({ at: performance.now(), requests: 1, tokens: Number(request.url?.slice(1)) });
    setTimeout(() => response.end(), 20);
  });
  const figures: Figures = {};
  const PERIODS = 8;
  for (const [unit, weights] of [
    ["requests", range(PERIODS * BUDGET.requests + 1).map(() => 10)],
    ["tokens", range((PERIODS * BUDGET.tokens) / 500 + 1).map((n) => 300 + (n % 5) * 100)],
  ] as const) {
    await nap.run(BUDGET.perMs * 1.1);
    arrivals = [];
    await get(weights.map((tokens) => callApi.options({ weights: { tokens } }).remote(`${url}/${tokens}`)));
    // From the third period on, so that starting the executors is not counted.
    const steady = arrivals.slice(Math.floor((2 * arrivals.length) / PERIODS));
    const spanMs = Number(steady.at(-1)?.at) - Number(steady[0]?.at);
    const windows = arrivals.map(({ at }, from) =>
      arrivals.slice(from).filter((later) => later.at < at + BUDGET.perMs),
    );
    const spent = (calls: typeof arrivals) => sum(calls.map((call) => call[unit]));
    figures[`budget of ${unit} used, %`] = (100 * spent(steady.slice(0, -1)) * BUDGET.perMs) / spanMs / BUDGET[unit];
    figures[`${unit} in the fullest period, % of the budget`] = (100 * Math.max(...windows.map(spent))) / BUDGET[unit];
  }
  return figures;
};

export const overtaking: Probe = async (start) => {
  await start();
  await Promise.all([startTime.run(), nap.run(1)]);
  const backlog = nap.options({ fairnessKey: "large" });
  for (const _ of range(100_000)) backlog.remote(20);
  await flush();
  const lastStartMs = async (options: { fairnessKey: string; priority?: number }) => {
    const submittedAt = Date.now();
    return Math.max(...(await get(range(10).map(() => startTime.options(options).remote())))) - submittedAt;
  };
  return {
    "ten tasks of another key start behind 100,000, ms": await lastStartMs({ fairnessKey: "small" }),
    "ten urgent tasks start behind 100,000, ms": await lastStartMs({ fairnessKey: "large", priority: 1 }),
  };
};

export const traced: Probe = async (start) => {
  const SPAN_NAME = /(submit echo|run echo|queued)/g;
  let spans = 0;
  const endpoint = await listen((request, response) => {
    void request.toArray().then((chunks: Buffer[]) => {
      spans += Buffer.concat(chunks).toString("latin1").match(SPAN_NAME)?.length ?? 0;
      response.end();
    });
  });
  const fleet = await start({ env: { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint } });
  const rate = await independentRate();
  await fleet.stop("SIGTERM");
  return { "20,000 tasks, each traced and exported, tasks/s": rate, "spans received for each task": spans / 80_000 };
};
