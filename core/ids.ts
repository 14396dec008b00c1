import { hash, randomBytes } from "node:crypto";
import { FleetError, quote } from "./errors.js";

/** 20 bytes, as 40 lower-case hex digits. */
export type TaskId = string & { readonly brand: "TaskId" };
export type ObjectId = string & { readonly brand: "ObjectId" };
export type FunctionId = string & { readonly brand: "FunctionId" };

export const ID_LENGTH = 40;
export const NIL_ID = "f".repeat(ID_LENGTH) as TaskId;

const ID = /^[0-9a-f]{40}$/;

/** Accepts either letter case. */
export function parseId<Id extends TaskId | ObjectId = ObjectId>(text: string, what: string): Id {
  if (ID.test(text)) return text as Id;
  const lower = String(text).toLowerCase();
  if (ID.test(lower)) return lower as Id;
  throw new FleetError("MALFORMED_ID", `${what} must be 40 hex digits, not ${quote(String(text))}.`);
}

/** The first 20 bytes of SHA-256. */
export function hashId<Id extends string>(data: string | Uint8Array): Id {
  return hash("sha256", data).slice(0, ID_LENGTH) as Id;
}

export function functionId(name: string): FunctionId {
  return hashId(name);
}

/** The ID under which a client acts as a root task. */
export function randomTaskId(): TaskId {
  return randomBytes(ID_LENGTH / 2).toString("hex") as TaskId;
}

export function returnId(task: TaskId, index: number): ObjectId {
  if (index < 255) return (hexByte(Number.parseInt(task.slice(0, 2), 16) ^ (index + 1)) + task.slice(2)) as ObjectId;
  return xorHead(task, BigInt(index) + 1n);
}

export function returnIds(task: TaskId, count: number): ObjectId[] {
  return count === 1 ? [returnId(task, 0)] : Array.from({ length: count }, (_, index) => returnId(task, index));
}

export function putId(task: TaskId, index: number): ObjectId {
  return xorHead(task, -(BigInt(index) + 1n));
}

/** The last 16 bytes, which a task shares with all its returns. The task table is keyed by them. */
export function rowKey(id: TaskId | ObjectId): string {
  return id.slice(8);
}

function hexByte(byte: number): string {
  return (byte < 16 ? "0" : "") + byte.toString(16);
}

const head = Buffer.alloc(8);

function xorHead(task: TaskId, mask: bigint): ObjectId {
  head.write(task, 0, 8, "hex");
  head.writeBigInt64LE(head.readBigInt64LE() ^ mask);
  return (head.toString("hex") + task.slice(16)) as ObjectId;
}

/** Which return of the task the object is: -1 for the task's own ID, and far too large for any other ID. */
export function returnIndex(task: TaskId, id: ObjectId): number {
  const word = (text: string) => Buffer.from(text.slice(0, 8), "hex").readUInt32LE();
  return ((word(task) ^ word(id)) >>> 0) - 1;
}

/** Names one execution of a task: a node never uses a claim's token twice. */
export function instanceId(task: TaskId, node: string, token: number): string {
  return hashId(`instance:${task}:${node}:${token}`);
}
