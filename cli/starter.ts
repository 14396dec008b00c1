// The project that `taskfleet init` writes.
import { VERSION } from "../services/host/version.js";

const SQUARE = 'task("square", { retries: 2, timeout: "30s" }, (n) => n * n)';
const SUM = 'task("sum", (numbers) => numbers.reduce((total, n) => total + n, 0))';
const ABOUT_TASKS = "// The functions that run on the fleet. `taskfleet dev tasks.js` deploys them again on each save.";

const CALLS = `// Each call returns a Ref at once. A task that is given Refs waits for their values.
const squares = [1, 2, 3, 4, 5].map((n) => square.remote(n));
const total = sum.remote(squares);`;

const SOURCES = {
  module: {
    "tasks.js": `${ABOUT_TASKS}
import { task } from "taskfleet";

export const square = ${SQUARE};

export const sum = ${SUM};
`,
    "main.js": `import { square, sum } from "./tasks.js";

${CALLS}

console.log("The sum of the squares is", await total.get());
`,
  },
  commonjs: {
    "tasks.js": `${ABOUT_TASKS}
const { task } = require("taskfleet");

exports.square = ${SQUARE};

exports.sum = ${SUM};
`,
    "main.js": `const { square, sum } = require("./tasks.js");

${CALLS}

total.get().then((value) => console.log("The sum of the squares is", value));
`,
  },
};

/** Texts by file name. `settings` are those that an existing project may have its own of. */
export function starterFiles(type: "module" | "commonjs") {
  const manifest = {
    private: true,
    type,
    scripts: { dev: "taskfleet dev tasks.js", start: "node main.js" },
    dependencies: { taskfleet: `^${VERSION}` },
  };
  const settings = {
    "package.json": `${JSON.stringify(manifest, null, 2)}\n`,
    ".gitignore": "node_modules\n.taskfleet\n",
  };
  return { sources: SOURCES[type], settings };
}
