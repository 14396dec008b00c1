// The Lua modules stay loaded between calls, so a variable that a call changes must be set in Script.eachCall.
import { readdirSync, readFileSync } from "node:fs";

const FOLDER = new URL("../services/store/lua/lib/", import.meta.url);
/** Tables that are filled while the modules load, and never after. */
const FILLED_ONCE = ["resets", "Chores.kinds"];
const STATELESS = /^(Column\.|[A-Za-z]+\.[A-Za-z]+$|[a-z]\w+$)/;

for (const file of readdirSync(FOLDER)) {
  const source = readFileSync(new URL(file, FOLDER), "utf8");
  const resets = [...source.matchAll(/^Script\.eachCall\(function\(\)(.* end\)$|[^]*?^end\))/gm)].join("\n");
  for (const [line, names, value] of source.matchAll(
    /^(?:local )?(?!function|end|if|for| )([\w., ]+?)(?: = (.*))?$/gm,
  )) {
    if (value !== undefined && value !== "nil" && STATELESS.test(value)) continue;
    for (const name of names.split(", ")) {
      const isConstant = /(^|\.)[A-Z_0-9]+$/.test(name) || FILLED_ONCE.includes(name);
      if (isConstant || new RegExp(`\\b${name}\\b`).test(resets)) continue;
      console.error(`${file}: "${line}" would keep ${name} from one call to the next. Set it in Script.eachCall.`);
      process.exitCode = 1;
    }
  }
}
