import type { Mode } from "../../core/sequences/sequence.js";
import type { Size } from "../../core/units.js";

export interface VariableOptions {
  /** It stands for something outside the fleet, such as a file, so a write waits for earlier reads and writes. */
  external?: boolean;
  /** Makes it a scalar of this type, for conservative mode. Any name will do. */
  scalar?: string;
  /** The expected size of each of its values, for the mappers. */
  size?: Size;
}

/** A name for the values that a sequence's calls pass on. Make one with `steps.variable`. */
export class Variable<T = unknown, Name extends string = string> {
  /** Carries the type; it does not exist at run time. */
  declare readonly valueType?: T;

  /** @internal */
  constructor(readonly name: Name) {}
}

/** A variable as an argument. `T` is what the function is given for it. */
export class Use<T> {
  /** Carries the type; it does not exist at run time. */
  declare readonly givenType: T;

  /** @internal */
  constructor(
    /** @internal */
    readonly mode: Mode,
    /** @internal */
    readonly variable: Variable,
  ) {}
}

/** A variable whose type was not given fits any parameter. */
type Read<T> = Use<unknown extends T ? never : T>;

/** The call reads the variable. */
export function input<T>(variable: Variable<T>): Read<T> {
  return new Use("IN", variable);
}

/** The call writes the variable. The function is given nothing for it, and returns its value. */
export function output(variable: Variable): Use<never> {
  return new Use("OUT", variable);
}

/** The call reads the variable, and returns its next value. */
export function inout<T>(variable: Variable<T>): Read<T> {
  return new Use("INOUT", variable);
}
