import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { MAX_COUNTED_FUNCTIONS, OTHER_FUNCTIONS } from "../../core/activity.js";
import { ACTOR_SLOTS } from "../../core/actors/slots.js";
import { OWNER_LEASE_MS } from "../../core/owners.js";
import { LOCALITY_BYTES } from "../../core/scheduling/global-scheduler.js";
import { UNIT } from "../../core/scheduling/resources.js";
import { LEGAL_MOVES, STATE, type StateName, WAIT } from "../../core/tasks/states.js";
import { QUICK_US, TURN_MS } from "./node-protocol.js";

/** A node that is silent for this long is dead. */
export const LEASE_MS = 6000;
/** One that is silent for this long may be dead, and is given nothing. */
export const OFFER_MS = 2500;

/** The modules take about 100 KB for each namespace that they are loaded for. */
const LOADED_NAMESPACES = 200;

const FOLDER = new URL("lua/", import.meta.url);

/** These run code as they load that others rely on, in this order. */
const FIRST = ["script", "column", "chores", "rows", "objects"];

const table = (entries: [string, number][]) => `{ ${entries.map(([key, value]) => `${key} = ${value}`).join(", ")} }`;

const CONSTANTS = `
local OWNER_LEASE_MS, OFFER_MS, ACTOR_SLOTS = ${OWNER_LEASE_MS}, ${OFFER_MS}, "${ACTOR_SLOTS}"
local LOCALITY_BYTES = ${LOCALITY_BYTES}
local MAX_COUNTED_FUNCTIONS, OTHER_FUNCTIONS = ${MAX_COUNTED_FUNCTIONS}, "${OTHER_FUNCTIONS}"
local UNIT, LEASE_MS, QUICK_US, TURN_MS = ${UNIT}, ${LEASE_MS}, ${QUICK_US}, ${TURN_MS}
local ${Object.keys(STATE).join(", ")} = ${Object.values(STATE).join(", ")}
local STATE, WAIT = ${table(Object.entries(STATE))}, ${table(Object.entries(WAIT))}
local LEGAL_MOVES = ${table(Object.entries(LEGAL_MOVES).map(([name, mask]) => [`[${STATE[name as StateName]}]`, mask]))}
`;

export interface LuaLibrary {
  source: string;
  /** The Redis function that runs a script. Its name has the source's hash, so versions can run side by side. */
  entry: string;
}

let library: LuaLibrary | undefined;

/**
 * All of `lua/` as one library of Redis functions: `FCALL entry 1 PREFIX SCRIPT INPUT` runs `lua/SCRIPT.lua`.
 * `lua/lib/rows.lua` fills the table `Rows`, and so on. With EVAL, defining the modules cost 140 µs on every call.
 */
export function luaLibrary(): LuaLibrary {
  if (library) return library;
  const body = `local function open(PREFIX)\n${GLOBALS}${CONSTANTS}${modules()}\n${scripts()}\n${RUNNER}end\n`;
  const entry = `taskfleet_${hash("sha256", body).slice(0, 16)}`;
  library = { entry, source: `#!lua name=${entry}\n${body}${registration(entry)}` };
  return library;
}

const GLOBALS = `local redis, cmsgpack, struct, string, table, math, bit, ipairs, pairs, next, unpack, tonumber =
  redis, cmsgpack, struct, string, table, math, bit, ipairs, pairs, next, unpack, tonumber
local INPUT, NOW, MICROS`;

const RUNNER = `return function(script, input)
  local time = redis.call("TIME")
  INPUT, NOW, MICROS = cmsgpack.unpack(input), time[1] * 1000 + math.floor(time[2] / 1000), time[2] % 1000
  Script.begin()
  return scripts[script]()
end
`;

// allow-oom: what is running must be able to finish when Redis is full. MemoryGauge refuses new work well before.
const registration = (entry: string) => `local runners, count = {}, 0
redis.register_function{ function_name = "${entry}", flags = { "allow-oom" }, callback = function(keys, args)
  if not runners[keys[1]] then
    if count == ${LOADED_NAMESPACES} then runners, count = {}, 0 end
    runners[keys[1]], count = open(keys[1]), count + 1
  end
  return runners[keys[1]](args[1], args[2])
end }
`;

function namesIn(folder: string): string[] {
  const files = readdirSync(new URL(folder, FOLDER)).filter((file) => file.endsWith(".lua"));
  return files.map((file) => file.slice(0, -".lua".length)).sort();
}

const read = (name: string) => readFileSync(new URL(`${name}.lua`, FOLDER), "utf8");

function modules(): string {
  const names = [...new Set([...FIRST, ...namesIn("lib/")])];
  const tables = names.map((name) => name.charAt(0).toUpperCase() + name.slice(1));
  const bodies = names.map((name) => `do\n${read(`lib/${name}`)}end`);
  return [`local ${tables.join(", ")} = ${tables.map(() => "{}").join(", ")}`, ...bodies].join("\n");
}

function scripts(): string {
  const bodies = namesIn("./").map((name) => `scripts["${name}"] = function()\n${read(name)}end`);
  return ["local scripts = {}", ...bodies].join("\n");
}
