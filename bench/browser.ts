import { type Browser, chromium } from "playwright-core";
import { onPath } from "../services/host/on-path.js";

export const [CHROMIUM] = ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath);
export const NO_CHROMIUM = "Chromium is not on PATH. To get it, run: sh .ci/chromium";

export function launchBrowser(): Promise<Browser> {
  if (!CHROMIUM) throw new Error(NO_CHROMIUM);
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}
