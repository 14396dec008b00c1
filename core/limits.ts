import { FleetError } from "./errors.js";

const KiB = 1024;
const MiB = 1024 * KiB;

/** The limits that users can meet. docs/limits.md lists each. */
export const LIMITS = {
  /** A larger value goes to the blob store. */
  inlineBytes: 64 * KiB,
  objectBytes: 4095 * MiB,
  messageBytes: 64 * MiB,
  /** Of a request to the JSON API on the HTTP port. */
  jsonRequestBytes: MiB,
  /** Of one task's arguments, after the large ones have become objects. */
  specBytes: 8 * MiB,
  referencesPerTask: 100_000,
  argumentsPerTask: 100_000,
  returnsPerTask: 10_000,
  tasksPerRequest: 200_000,
  /** Nested messages and items of lists, at any depth. */
  partsPerRequest: 3_000_000,
  idsPerRequest: 200_000,
  functionsPerDeployment: 10_000,
  /** Streaming dataflows of one namespace that have a checkpoint. */
  streams: 10_000,
  tokensPerNamespace: 1000,
  filesPerDeployment: 10_000,
  deployedFileBytes: 1024 * MiB,
  /** Of the variables, package names, paths and files given as text in one runtime environment. */
  runtimeEnvBytes: 64 * KiB,
  bundlesPerGroup: 1000,
  groupChangesPerRequest: 100,
  /** Placement groups of one namespace that are not removed. */
  groups: 10_000,
  schedules: 1000,
  nameLength: 256,
  keyLength: 1024,
  /** Tasks that submit tasks that submit tasks. */
  taskDepth: 10_000,
  /** Of one gateway, streams included. */
  openCalls: 20_000,
  callsPerConnection: 4096,
  /** Objects that one session waits for. */
  waitsPerSession: 2_000_000,
} as const;

/** The size of the pieces in which large values travel, and the most that a reply carries of one value. */
export const CHUNK_BYTES = MiB;

export function checkLimit(amount: number, limit: number, what: string): void {
  if (amount > limit) throw new FleetError("LIMIT_EXCEEDED", `${what}: ${amount} is over the limit of ${limit}.`);
}

/** Whether a value goes to the blob store, given how many bytes the same task already keeps in Redis. */
export function belongsInBlob(sizeBytes: number, inlineSoFar: number): boolean {
  return sizeBytes > LIMITS.inlineBytes || (sizeBytes > KiB && inlineSoFar > MiB);
}
