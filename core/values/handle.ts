/** A Ref, actor handle or group handle inside a value. `id` is 40 hex digits. */
export interface Handle {
  kind: string;
  id: string;
  /** True when the handle stands for its value, which must be filled in. */
  resolve: boolean;
}

/** An object with this property, on itself or on its prototype, is a handle. */
export const HANDLE: unique symbol = Symbol.for("taskfleet.handle");

/** Rebuilds the object that a handle was. */
export type Revive = (kind: string, id: string) => unknown;

export function handleOf(value: object): Handle | undefined {
  return (value as { [HANDLE]?: Handle })[HANDLE];
}
