import type { FleetError } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import type { Group, GroupChange, GroupReply, SessionRequest } from "../../proto/gen/index.js";

const PER_REQUEST = 50;

interface Pending {
  change: GroupChange;
  resolve(group: Group | undefined): void;
  reject(error: FleetError): void;
}

/** Placement groups to create or remove. They travel on the session, where a message costs a tenth of a call. */
export class GroupChanges {
  private readonly unanswered = new Map<number, Pending>();
  private unsent: GroupChange[] = [];
  private count = 0;

  constructor(private readonly ready: () => void) {}

  get isIdle(): boolean {
    return this.unanswered.size === 0;
  }

  /** The change must be safe to repeat. */
  add(request: GroupChange): Promise<Group | undefined> {
    const change = { ...request, number: ++this.count };
    this.unsent.push(change);
    this.ready();
    return new Promise((resolve, reject) => this.unanswered.set(change.number, { change, resolve, reject }));
  }

  cut(): SessionRequest | undefined {
    return this.unsent.length > 0 ? { groupChanges: this.unsent.splice(0, PER_REQUEST) } : undefined;
  }

  receive({ number = 0, group, failure }: GroupReply): void {
    const pending = this.unanswered.get(number);
    this.unanswered.delete(number);
    if (failure) pending?.reject(errorOf(failure));
    else pending?.resolve(group);
  }

  /** For a new stream. */
  sendAgain(): void {
    this.unsent = [...this.unanswered.values()].map(({ change }) => change);
  }

  failAll(error: FleetError): void {
    for (const pending of this.unanswered.values()) pending.reject(error);
    this.unanswered.clear();
    this.unsent = [];
  }
}
