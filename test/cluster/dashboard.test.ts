import { rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { flush } from "../../sdk/index.js";
import { check, linger, load, shout, total } from "../fixtures/dashboard.js";
import { hasNoBrowser, sharedBrowser } from "../harness/browser.js";
import { Collector } from "../harness/collector.js";
import { sharedFleet } from "../harness/fleet.js";

const MARKUP = '<img src="injected" onerror="document.title=1"></pre><script>document.title=1</script>';

const region = (page, name) => page.getByRole("region", { name, exact: true });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const stateIs = (page, state) => page.locator(".page-head .badge", { hasText: state }).waitFor();
const shows = (locator, text) => locator.getByText(text).first().waitFor();

describe.skipIf(hasNoBrowser)("the dashboard in Chromium", () => {
  const open = sharedBrowser();
  const fleet = sharedFleet({ entry: "test/fixtures/dashboard.ts" });
  const visit = (hash = "") => open(`${fleet.gateways[0]!.httpUrl}/${hash}`);

  test("every page opens from the keyboard, and an empty one says what would be there", async () => {
    const page = await visit();
    await shows(page, "Nothing has run yet");
    const texts = {
      t: "No tasks yet",
      i: "Nothing ran in the last 1m",
      g: "their graph appears here",
      a: "No actor is alive",
      q: "No sequence has run",
      f: "No dataflow is deployed",
      s: "No schedules",
      n: "cpu 0 / 2",
      p: "No placement groups",
      l: "Nothing is paused",
      d: "linger",
      h: "redis-memory",
    };
    for (const [key, text] of Object.entries(texts)) {
      await page.keyboard.type(`g${key}`);
      await shows(page.getByRole("main"), text);
      expect(await page.getByRole("alert").count()).toBe(0);
    }
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    await expect.poll(background).not.toBe(light);
    await button(page, "Light theme").click();
    expect(await background()).toBe(light);
  });

  test("a failed task is found in its graph, shows its error and source, and succeeds when retried", async () => {
    const broken = fleet.path("broken");
    writeFileSync(broken, "");
    const sum = total.remote(load.remote(1), check.remote(load.remote(2), broken));
    await expect(sum.get()).rejects.toMatchObject({ reason: "DEPENDENCY_FAILED" });

    const page = await visit();
    await shows(region(page, "Latest failures"), "RangeError: 20 is out of range");
    expect(await region(page, "Latest failures").locator("td.wide code").allTextContents()).toEqual([
      expect.stringMatching(/^check\(/),
    ]);
    await page.getByRole("link", { name: "All failures" }).click();
    await page
      .getByRole("row", { name: /total\(.*from \w{8}: RangeError/ })
      .getByRole("link")
      .first()
      .click();
    await shows(region(page, "Error"), "It began in another task");
    await page.getByRole("link", { name: "View graph" }).click();
    await region(page, "check").waitFor();
    expect((await page.locator(".box strong").allTextContents()).sort()).toEqual(["check", "load", "load", "total"]);
    expect(await page.locator("path.link").count()).toBe(3);
    await page.keyboard.press("j");
    await page.keyboard.press("Enter");

    await shows(region(page, "Error"), "RangeError: 20 is out of range");
    expect(await page.locator(".source [aria-current]").first().textContent()).toContain("throw new RangeError(");
    expect(await page.locator("figcaption").first().textContent()).toMatch(/^test\/fixtures\/dashboard\.ts:\d+$/);
    await shows(region(page, "Logs"), "checking 20");
    await shows(region(page, "Arguments"), "load(2)");

    rmSync(broken);
    await button(page, "Retry").click();
    await stateIs(page, "done");
    await region(page, "Result").getByText("20", { exact: true }).waitFor();
    await page.keyboard.press("/");
    await page.keyboard.type(`${sum.id.slice(0, 10)}\n`);
    await region(page, "Result").getByText("30", { exact: true }).waitFor();
    await page.keyboard.type("gi");
    await page.getByRole("img", { name: /executors? ran/ }).waitFor();
  });

  test("a function is called from a form, shows its progress and what it holds up, and is cancelled", async () => {
    const page = await visit("#/call?function=linger");
    await page.getByLabel("Arguments").fill("{}");
    await button(page, "Call").click();
    await shows(page.getByRole("status"), "must be an array");
    await page.getByLabel("Arguments").fill("[]");
    await button(page, "Call").click();
    await shows(region(page, "What it is doing"), "3 of 4 · nearly there");
    await button(page, "Cancel task").click();
    await button(page.getByRole("dialog"), "Cancel task").click();
    await stateIs(page, "cancelled");

    const held = total.remote(linger.remote());
    await fleet.client.callAbout([held], "TaskService", "GetTask", { id: held.id });
    await page.goto(page.url().replace(/id=.*/, `id=${held.id}`));
    await shows(region(page, "Why it waits").getByRole("listitem"), "linger()");
    await page.keyboard.type("gt");
    await button(page, "Cancel all unfinished").click();
    await button(page.getByRole("dialog"), "Cancel all unfinished").click();
    await shows(page.getByRole("status"), /Cancelled [12] task/);
  });

  test("a graph of a thousand tasks is a box for each stage, and the listing pages through them", async () => {
    const sum = total.remote(...Array.from({ length: 1000 }, (_, part) => load.remote(part)));
    await sum.get();
    const page = await visit(`#/graph?id=${sum.id}`);
    await page.getByRole("button", { name: /^load .*1,000 \/ 1,000/ }).click();
    expect(await page.locator(".box").count()).toBe(2);
    await shows(region(page, "load"), "25 of 1,000");

    await page.keyboard.type("gt");
    await page.getByLabel("Function", { exact: true }).selectOption("load");
    await shows(page, "1,002 tasks");
    await button(page, "Next page").click();
    await shows(page, "load(949)");
    expect(await page.getByText("load(950)").count()).toBe(0);
  });

  test("users' text stays text, and the page can run no script but its own", async () => {
    const ref = shout.options({ name: MARKUP }).remote(MARKUP);
    await ref.get().catch(() => {});
    const page = await visit(`#/task?id=${ref.id}`);
    await shows(region(page, "Logs"), MARKUP);
    await shows(region(page, "Error"), `Error: ${MARKUP}`);
    await shows(region(page, "Error"), '<img src="in-source">');
    expect(await page.getByRole("heading", { level: 1 }).textContent()).toBe(MARKUP);
    expect(await page.locator("main img, main script").count()).toBe(0);
    for (const hash of [`graph?id=${ref.id}`, `tasks?search=${encodeURIComponent(MARKUP)}`]) {
      await page.goto(page.url().replace(/#.*/, `#/${hash}`));
      await shows(page.locator("td.wide"), MARKUP);
      expect(await page.locator("main img, main script").count()).toBe(0);
    }
    // The violation is the point here.
    page.removeAllListeners("console");
    await expect(page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>"))).rejects.toThrow(/Trusted/);
  });

  test("a task links to its trace", async () => {
    const collector = await new Collector().start();
    onTestFinished(() => collector.stop());
    const flags = ["--trace-url", "http://127.0.0.1:16686/trace/{traceId}?span={spanId}"];
    const traced = await fleet.addGateway(flags, collector.env);
    const page = await open(`${traced.httpUrl}/#/call?function=load&args=[1]`);
    await button(page, "Call").click();
    const link = await page.getByRole("link", { name: "Open the trace" }).getAttribute("href");
    const { task } = await fleet.api.call("TaskService", "GetTask", { id: page.url().split("id=")[1] });
    const [, traceId, spanId] = task!.traceparent!.split("-");
    expect(link).toBe(`http://127.0.0.1:16686/trace/${traceId}?span=${spanId}`);
    await page.close();
    await traced.stop("SIGKILL");
  });

  test("nothing is polled while the tab is hidden", async () => {
    const page = await visit("#/nodes");
    await page.clock.install();
    await page.reload();
    await shows(page, "1 node");
    const pollsInAMinute = async (visibilityState) => {
      await page.evaluate((value) => {
        Object.defineProperty(document, "visibilityState", { value, configurable: true });
        const send = window.fetch;
        window.polls = 0;
        window.fetch = (...args) => (window.polls++, send(...args));
      }, visibilityState);
      await page.clock.runFor(60_000);
      return page.evaluate(() => window.polls);
    };
    expect(await pollsInAMinute("hidden")).toBe(0);
    expect(await pollsInAMinute("visible")).toBeGreaterThan(0);
  });

  test("a page of another origin cannot submit a task", async () => {
    const other = createServer((_request, response) => response.end("elsewhere"));
    await new Promise<void>((resolve) => other.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => other.close().closeAllConnections());
    const page = await open(`http://127.0.0.1:${other.address().port}/`);
    page.removeAllListeners("request");
    const outcome = await page.evaluate(async (url) => {
      const post = { method: "POST", body: JSON.stringify({ tasks: [{ function: "load", key: "foreign" }] }) };
      await fetch(url, { ...post, mode: "no-cors" }).catch(() => {});
      return fetch(url, { ...post, headers: { "content-type": "application/json" } }).then(String, () => "blocked");
    }, `${fleet.gateways[0]!.httpUrl}/api/TaskService/Submit`);
    expect(outcome).toBe("blocked");
    const { tasks = [] } = await fleet.api.call("OperationsService", "ListTasks", { filter: { search: "foreign" } });
    expect(tasks).toEqual([]);
  });

  test("the nodes' page shows the work that has no room, and drains a node", async () => {
    const waiting = load.options({ resources: { gpu: 2 } }).remote(1);
    await flush();
    const page = await visit("#/nodes");
    await shows(region(page, "Waiting for room"), "2 gpu");
    await waiting.cancel();
    await button(page, "Drain").click();
    await button(page.getByRole("dialog"), "Drain").click();
    expect(await fleet.workers[0]!.exited).toBe(0);
  });

  test("with tokens it asks for one, and a reader cannot press what changes things", async () => {
    const made = await fleet.command(["token", "create", "--redis", fleet.redis.url, "--role", "read"]);
    const token = made.stdout.trim();
    fleet.connect({ address: fleet.gateways[0]!.address, token });
    await fleet.api.call("NodeService", "ListNodes", {});
    const page = await visit("#/call");
    await page.getByLabel("Token").fill("tf_wrong");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), "unknown to this fleet");
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    expect(await button(page, "Call").isDisabled()).toBe(true);
    await button(page, "Sign out (read)").click();
    await page.getByLabel("Token").waitFor();
  });
});
