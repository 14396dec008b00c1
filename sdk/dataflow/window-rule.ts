import { checkOptionNames, wholeNumber } from "../../core/checks.js";
import type { WindowRule } from "../../core/dataflow/edge-rule.js";
import { invalid } from "../../core/errors.js";
import { type Duration, parseDuration } from "../../core/units.js";

export interface TimeWindow<T> {
  length: Duration;
  /** By default the length, which makes the windows tumble. */
  slide?: Duration;
  /** A message's event time. Without it, windows go by arrival time. */
  timestamp?: (message: T) => number | Date;
  /** How far the watermark stays behind the newest timestamp. Default 0. */
  lateness?: Duration;
  /** Gets each message that comes after one of its windows has fired. A retried epoch calls it again. */
  onLate?: (message: T) => unknown;
}

export interface CountWindow {
  count: number;
  /** By default the count, which makes the windows tumble. */
  slide?: number;
}

/** How many windows one message may be in. Each of them costs work when it fires. */
const MAX_OVERLAP = 10_000;

export function windowRule<T>(window: TimeWindow<T> | CountWindow, after: string): WindowRule {
  const what = (field: string) => `The ${field} of the window after vertex ${after}`;
  const checkSlide = (slide: number, size: number) => {
    wholeNumber(slide, what("slide"), size);
    if (size / slide <= MAX_OVERLAP) return slide;
    throw invalid(`${what("slide")} puts a message in more than ${MAX_OVERLAP} windows. Slide further.`);
  };
  if ("count" in window) {
    if ("length" in window) throw invalid(`${what("size")} is a count or a length, not both.`);
    checkOptionNames(window, ["count", "slide"], "A count window");
    const count = wholeNumber(window.count, what("count"));
    return { by: "count", count, slide: checkSlide(window.slide ?? count, count) };
  }
  checkOptionNames(window, ["length", "slide", "timestamp", "lateness", "onLate"], "A time window");
  const lengthMs = wholeNumber(parseDuration(window.length, what("length")), what("length"));
  const { timestamp, onLate } = window as TimeWindow<unknown>;
  if (!timestamp && (onLate || window.lateness !== undefined)) {
    throw invalid(`${what("lateness")} needs a timestamp: by arrival time no message is late.`);
  }
  return {
    by: "time",
    lengthMs,
    slideMs: checkSlide(parseDuration(window.slide ?? lengthMs, what("slide")), lengthMs),
    latenessMs: parseDuration(window.lateness ?? 0, what("lateness")),
    timestamp,
    onLate,
  };
}
