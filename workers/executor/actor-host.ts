import { FleetError, messageOf } from "../../core/errors.js";
import { belongsInBlob } from "../../core/limits.js";
import { decodeValue, type Encoded, encodeValue, sizeOf } from "../../core/values/codec.js";
import { storeInline } from "../../core/values/stored.js";
import { reviveHandle } from "../../sdk/handles.js";
import type { ActorState } from "../link/messages.js";
import { writeValueFile } from "./value-files.js";

interface Instance extends Record<string, unknown> {
  snapshot?(): unknown;
  restore?(snapshot: unknown): unknown;
}

/** An actor's instance, in the executor that hosts it. */
export class ActorHost {
  /** By the handle of the life's attempt. */
  static readonly all = new Map<number, ActorHost>();

  /** At a concurrency of 1: resolves when the batches that came before have ended. */
  turn: Promise<void> = Promise.resolve();
  private instance: Instance;
  private saved: Encoded | undefined;

  /** `construct` runs the constructor. `saved` is a durable actor's committed state, if it has one yet. */
  constructor(
    private readonly construct: () => unknown,
    private readonly durable: boolean,
    saved: Encoded | undefined,
  ) {
    this.saved = saved;
    this.instance = this.revive();
    if (durable) this.saved ??= this.encodeState().value;
  }

  call(method: string, args: unknown[]): unknown {
    return (this.instance[method] as (...args: unknown[]) => unknown)(...args);
  }

  /** The state to commit with a call's outcome. If it cannot be stored, the call is undone and this throws. */
  commit(): ActorState | undefined {
    if (!this.durable) return undefined;
    try {
      const { value, holds } = this.encodeState();
      const stored = belongsInBlob(sizeOf(value), 0) ? writeValueFile(value) : storeInline(value);
      this.saved = value;
      return holds.length > 0 ? { value: stored, holds: holds.join("") } : { value: stored };
    } catch (error) {
      this.instance = this.revive();
      throw error;
    }
  }

  private encodeState() {
    const { instance } = this;
    const state = instance.snapshot ? instance.snapshot() : { ...instance };
    try {
      // Wrapped, so that the bytes never alias a Buffer that the actor goes on changing.
      return encodeValue({ state }, "this", false);
    } catch (error) {
      const problem = messageOf(error).replace("this.state", instance.snapshot ? "snapshot()" : "this");
      const advice = "A durable actor's fields are stored; define snapshot() and restore() to choose what is.";
      throw new FleetError("UNENCODABLE_VALUE", `${problem} ${advice}`);
    }
  }

  private revive(): Instance {
    const instance = this.construct() as Instance;
    if (!this.saved) return instance;
    const { state } = decodeValue(this.saved, reviveHandle) as { state: object };
    if (instance.restore) instance.restore(state);
    else {
      if (!instance.snapshot) for (const field of Object.keys(instance)) delete instance[field];
      Object.defineProperties(instance, Object.getOwnPropertyDescriptors(state));
    }
    return instance;
  }
}
