// The project that `taskfleet init` writes.

export interface Style {
  type: "module" | "commonjs";
  typescript: boolean;
}

const TSCONFIG = {
  compilerOptions: { target: "es2023", module: "nodenext", types: ["node"], strict: true, noEmit: true },
};

export const asJson = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

/** Texts by file name, and the commands that use them. `settings` are files that a project may have its own of. */
export function starter(style: Style) {
  const { typescript } = style;
  const [tasks, main] = typescript ? ["tasks.ts", "main.ts"] : ["tasks.js", "main.js"];
  return {
    sources: { [tasks]: tasksText(style, tasks), [main]: mainText(style) },
    settings: { ".gitignore": "node_modules\n.taskfleet\n", ...(typescript && { "tsconfig.json": asJson(TSCONFIG) }) },
    scripts: { dev: `taskfleet dev ${tasks}`, start: `${typescript ? "tsx" : "node"} ${main}` },
    tools: typescript ? ["typescript", "tsx", "@types/node"] : [],
  };
}

/** TypeScript is written with `import` whichever kind of module it becomes. */
const usesImport = ({ type, typescript }: Style) => typescript || type === "module";

function importing(style: Style, names: string, from: string): string {
  return usesImport(style) ? `import { ${names} } from "${from}";` : `const { ${names} } = require("${from}");`;
}

function tasksText(style: Style, file: string): string {
  const exported = usesImport(style) ? "export const " : "exports.";
  const typed = (name: string, type: string) => (style.typescript ? `${name}: ${type}` : name);
  return `// The functions that run on the fleet. \`taskfleet dev ${file}\` deploys them again on each save.
${importing(style, "task", "taskfleet")}

${exported}square = task("square", { retries: 2, timeout: "30s" }, (${typed("n", "number")}) => n * n);

${exported}sum = task("sum", (${typed("numbers", "number[]")}) => numbers.reduce((total, n) => total + n, 0));
`;
}

function mainText(style: Style): string {
  const print = (value: string) => `console.log("The sum of the squares is", ${value})`;
  return `${importing(style, "square, sum", "./tasks.js")}

// Each call returns a Ref at once. A task that is given Refs waits for their values.
const squares = [1, 2, 3, 4, 5].map((n) => square.remote(n));
const total = sum.remote(squares);

${style.type === "module" ? print("await total.get()") : `total.get().then((value) => ${print("value")})`};
`;
}
