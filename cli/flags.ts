import { type Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../core/errors.js";
import { isOn, parseDuration, parseSize } from "../core/units.js";

/** An option that can also be set by its TASKFLEET_* variable. */
export function flag<T>(flags: string, description: string, parse?: (text: string, previous: T) => T): Option {
  const option = new Option(flags, description);
  option.env(`TASKFLEET_${option.name().replaceAll("-", "_").toUpperCase()}`);
  if (!parse) return option;
  return option.argParser((text, previous: T) => {
    try {
      return parse(text, previous);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  });
}

/** A switch. Its variable turns it on with 1 or true, and leaves it off with 0, false or nothing. */
export function toggle(flags: string, description: string): Option {
  const option = flag(flags, description);
  const variable = option.envVar as string;
  if (!isOn(process.env[variable])) delete process.env[variable];
  return option;
}

/** For a flag that says what a command acts on. A variable left in the shell must not choose that. */
export function typedOnly(option: Option): Option {
  option.envVar = undefined;
  return option;
}

/** An empty shell variable must not count as leaving the flag out. */
export function filled(text: string): string {
  if (text.trim() === "") throw new Error("It must not be empty.");
  return text;
}

export function durationFlag(flags: string, description: string, fallback: string): Option {
  const parse = (text: string) => parseDuration(text, "It");
  return flag(flags, description, parse).default(parse(fallback), fallback);
}

export function sizeFlag(flags: string, description: string, fallback?: string): Option {
  const parse = (text: string) => parseSize(text, "It");
  const option = flag(flags, description, parse);
  return fallback ? option.default(parse(fallback), fallback) : option;
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new Error(`It must be a whole number from ${least} to ${most}.`);
  };
}

/** For a flag that may be repeated, or given once with commas. */
export function list(text: string, previous: string[] = []): string[] {
  return [...previous, ...text.split(",").map((item) => item.trim())];
}

export function addFlags(command: Command, ...groups: Option[][]): Command {
  for (const option of groups.flat()) command.addOption(option);
  return command;
}
