import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** A Redis or Valkey server that runs on this machine. */
export interface RedisProgram {
  /** The path of the server. */
  command: string;
  /** Variables that it needs on top of ours. */
  env?: Record<string, string>;
}

/** Why the program cannot serve as the store, or undefined if it can. */
export async function faultOf(program: RedisProgram): Promise<string | undefined> {
  let banner: string;
  try {
    const env = { ...process.env, ...program.env };
    banner = (await promisify(execFile)(program.command, ["--version"], { env, timeout: 10_000 })).stdout;
  } catch {
    return "does not run";
  }
  const version = /\bv=(\d+\.[\d.]+)/.exec(banner)?.[1];
  if (version === undefined) return "does not state its version";
  return Number.parseInt(version, 10) >= 7 ? undefined : `is version ${version}, and 7.0 or later is needed`;
}
