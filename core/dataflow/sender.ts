import { inspect } from "node:util";
import type { EdgeRule, Item, TimeWindowRule } from "./edge-rule.js";
import { EDGE_KINDS } from "./graph.js";
import { KeyTable } from "./key-table.js";
import { hashKey, keyId } from "./keys.js";
import { isLate, paneWidth, roundUp } from "./time-windows.js";

export interface SenderSetting {
  /** The index of the sending instance. */
  index: number;
  lanes: number;
  bufferBytes: number;
  /** The arrival time of this epoch's messages. */
  now: number;
  /** The newest timestamp that this instance sent in earlier epochs. */
  newest: number | null;
  deliver(lane: number, item: unknown): void;
}

/** The range of a Date. Within it, window ends are exact. */
const MAX_TIME = 8.64e15;

/** One instance's end of an edge, for one epoch: it keys, combines and routes messages. */
export class Sender {
  newest: number | null;
  /** Values being combined, by pane. Without a time window there is one pane, 0. */
  private readonly combining = new Map<number, KeyTable>();
  private combinedBytes = 0;
  private readonly edge: EdgeRule;
  private readonly setting: SenderSetting;

  constructor(edge: EdgeRule, setting: SenderSetting) {
    this.edge = edge;
    this.setting = setting;
    this.newest = edge.window?.by === "time" && !edge.window.timestamp ? setting.now : setting.newest;
  }

  send(messages: readonly unknown[]): void {
    const { key, kind, reduce, window } = this.edge;
    if (!key && !EDGE_KINDS[kind].aggregates) {
      for (const message of messages) this.route(message, message);
    } else if (window?.by === "time") {
      this.sendTimed(messages, window);
    } else if (reduce && !window) {
      this.combine(messages);
    } else {
      for (const message of messages) this.routeItem([key ? key(message) : 0, this.valueOf(message)]);
    }
    if (this.combinedBytes > this.setting.bufferBytes) this.flush();
  }

  /** Sends what has been combined so far. */
  flush(): void {
    for (const [pane, table] of this.combining) {
      for (const { key, values } of table.groups()) {
        this.routeItem(this.edge.window ? [key, values[0], pane] : [key, values[0]]);
      }
    }
    this.combining.clear();
    this.combinedBytes = 0;
  }

  private combine(messages: readonly unknown[]): void {
    const { key = () => 0, value = (message: unknown) => message } = this.edge;
    const table = this.tableAt(0);
    for (const message of messages) table.add(key(message), value(message));
    this.combinedBytes = table.bytes;
  }

  private sendTimed(messages: readonly unknown[], window: TimeWindowRule): void {
    const { key, reduce } = this.edge;
    const width = paneWidth(window);
    // No target's watermark can be past this one, so a message that is on time here is on time there.
    const highestWatermark = (this.setting.newest ?? -Infinity) - window.latenessMs;
    let newest = this.newest ?? -Infinity;
    for (const message of messages) {
      const time = window.timestamp ? checkTime(window.timestamp(message)) : this.setting.now;
      if (time > newest) newest = time;
      const itsKey = key ? key(message) : 0;
      const value = this.valueOf(message);
      const mayBeLate = isLate(time, window, highestWatermark);
      if (mayBeLate || !reduce) {
        this.routeItem(mayBeLate && window.onLate ? [itsKey, value, time, message] : [itsKey, value, time]);
      } else {
        const table = this.tableAt(roundUp(time, width));
        this.combinedBytes -= table.bytes;
        table.add(itsKey, value);
        this.combinedBytes += table.bytes;
      }
    }
    if (messages.length > 0) this.newest = newest;
  }

  private valueOf(message: unknown): unknown {
    const { kind, value } = this.edge;
    const part = value ? value(message) : message;
    return kind === "gather" || kind === "allgather" ? [this.setting.index, part] : part;
  }

  private tableAt(pane: number): KeyTable {
    const known = this.combining.get(pane);
    if (known) return known;
    const table = new KeyTable(this.edge.reduce);
    this.combining.set(pane, table);
    return table;
  }

  private routeItem(item: Item): void {
    this.route(item[0], item);
  }

  private route(by: unknown, item: unknown): void {
    const { lanes } = this.setting;
    const { partitioner } = this.edge;
    const lane = partitioner ? partitioner(by, lanes) : lanes === 1 ? 0 : hashKey(keyId(by)) % lanes;
    if (!Number.isInteger(lane) || lane < 0 || lane >= lanes) {
      throw new RangeError(`The partitioner returned ${inspect(lane)}, not a whole number from 0 to ${lanes - 1}.`);
    }
    this.setting.deliver(lane, item);
  }
}

function checkTime(timestamp: unknown): number {
  const time = timestamp instanceof Date ? timestamp.getTime() : timestamp;
  if (typeof time === "number" && Math.abs(time) <= MAX_TIME) return time;
  throw new TypeError(`A timestamp is a Date or milliseconds since 1970, not ${inspect(timestamp)}.`);
}
