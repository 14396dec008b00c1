import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { CHROMIUM, launchBrowser, NO_CHROMIUM } from "../../bench/browser.js";

/** For `describe.skipIf`. In CI a missing browser is an error instead, so that no test is skipped there. */
export const hasNoBrowser = CHROMIUM === undefined;
if (hasNoBrowser) {
  if (process.env.CI === "true") throw new Error(NO_CHROMIUM);
  console.warn(`${NO_CHROMIUM} (the tests that need it are skipped)`);
}

/**
 * One Chromium for a file or a `describe`. Returns the function that opens a URL for the running test, which then fails
 * if the page throws, breaks its content security policy, or asks another origin for anything.
 */
export function sharedBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());
  return async (url: string) => {
    const page = await browser.newPage();
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(String(error.stack)));
    page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && problems.push(message.text()));
    page.on("request", (request) => request.url().startsWith(new URL(url).origin) || problems.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
