// Page tokens that stand for Redis's scan cursors.
import { FleetError } from "../../core/errors.js";

export function cursorOf(pageToken = ""): string {
  if (!/^\d{0,18}$/.test(pageToken)) throw new FleetError("INVALID_ARGUMENT", "The page token is not one of ours.");
  return pageToken || "0";
}

export function pageTokenOf(cursor: string): string {
  return cursor === "0" ? "" : cursor;
}
