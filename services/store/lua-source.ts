import { readdirSync, readFileSync } from "node:fs";
import { ACTOR_SLOTS } from "../../core/actors/slots.js";
import { OWNER_LEASE_MS } from "../../core/owners.js";
import { UNIT } from "../../core/scheduling/resources.js";
import { LEGAL_MOVES, STATE, type StateName, WAIT } from "../../core/tasks/states.js";

/** A node that is silent for this long is dead. */
export const LEASE_MS = 6000;
/** One that is silent for this long may be dead, and is given nothing. */
export const OFFER_MS = 2500;

const FOLDER = new URL("lua/", import.meta.url);

/** These run code as they load that others rely on, in this order. */
const FIRST = ["script", "column", "chores", "rows", "objects"];

const table = (entries: [string, number][]) => `{ ${entries.map(([key, value]) => `${key} = ${value}`).join(", ")} }`;

// allow-oom: what is running must be able to finish when Redis is full. MemoryGauge refuses new work well before.
const PRELUDE = `#!lua flags=allow-oom
local redis, cmsgpack, struct, string, table, math, bit, ipairs, pairs, next, unpack, tonumber =
  redis, cmsgpack, struct, string, table, math, bit, ipairs, pairs, next, unpack, tonumber
local PREFIX, INPUT = KEYS[1], cmsgpack.unpack(ARGV[1])
local NOW, MICROS = unpack(redis.call("TIME"))
NOW, MICROS = NOW * 1000 + math.floor(MICROS / 1000), MICROS % 1000
local OWNER_LEASE_MS, OFFER_MS, ACTOR_SLOTS = ${OWNER_LEASE_MS}, ${OFFER_MS}, "${ACTOR_SLOTS}"
local UNIT, LEASE_MS = ${UNIT}, ${LEASE_MS}
local ${Object.keys(STATE).join(", ")} = ${Object.values(STATE).join(", ")}
local STATE, WAIT = ${table(Object.entries(STATE))}, ${table(Object.entries(WAIT))}
local LEGAL_MOVES = ${table(Object.entries(LEGAL_MOVES).map(([name, mask]) => [`[${STATE[name as StateName]}]`, mask]))}
`;

let library: string | undefined;

/** The script `lua/NAME.lua`, after the prelude and the modules. `lua/lib/rows.lua` fills the table `Rows`, and so on. */
export function luaSource(name: string): string {
  library ??= loadLibrary();
  return `${PRELUDE}${library}\n${readFileSync(new URL(`${name}.lua`, FOLDER), "utf8")}`;
}

function loadLibrary(): string {
  const found = readdirSync(new URL("lib/", FOLDER)).map((file) => file.replace(/\.lua$/, ""));
  const modules = [...new Set([...FIRST, ...found.sort()])];
  const tables = modules.map((module) => module.charAt(0).toUpperCase() + module.slice(1));
  const bodies = modules.map((module) => `do\n${readFileSync(new URL(`lib/${module}.lua`, FOLDER), "utf8")}end`);
  return [`local ${tables.join(", ")} = ${tables.map(() => "{}").join(", ")}`, ...bodies].join("\n");
}
