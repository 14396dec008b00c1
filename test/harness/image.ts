// Follows deploy/Dockerfile without Docker. Each stage is a folder, and this machine stands in for the base image.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, matchesGlob, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { Program, ROOT } from "./processes.js";
import { condaProgram } from "./programs.js";

/** Undefined where it is not installed. It stands for the one that the image gets with apt-get. */
export const tini = condaProgram("tini", "tini");

const linesOf = (file: string) => readFileSync(join(ROOT, file), "utf8").match(/^[^#\n].*/gm)!;
const IGNORED = linesOf(".dockerignore");

export class Image {
  user = "root";
  command: string[] = [];
  private entrypoint: string[] = [];
  private workdir = "/";
  private readonly env = { PATH: `${dirname(tini!)}:${process.env.PATH}` };

  constructor(readonly root: string) {}

  static async build(folder: string): Promise<Image> {
    const stages = new Map<string, Image>();
    let stage!: Image;
    for (const line of linesOf("deploy/Dockerfile")) {
      const [instruction, ...words] = line.split(" ");
      if (instruction === "FROM") {
        stage = new Image(join(folder, `stage-${stages.size}`));
        stages.set(`--from=${words[2]}`, stage);
      } else await stage.follow(instruction!, words, stages);
    }
    return stage;
  }

  /** Starts a container's command, for the running test. */
  start(command: string[], env: Record<string, string> = {}, wrapper: string[] = []): Program {
    const [executable, ...args] = [...this.entrypoint, ...command];
    const options = { executable, wrapper, cwd: this.at("."), env: { ...this.env, TMPDIR: this.at("/tmp"), ...env } };
    const program = new Program(args, options);
    // The init would not pass SIGKILL on.
    onTestFinished(() => program.stop("SIGTERM").then(() => {}));
    return program;
  }

  private at(path: string): string {
    return join(this.root, resolve(this.workdir, path));
  }

  private async follow(instruction: string, words: string[], stages: Map<string, Image>): Promise<void> {
    const text = words.join(" ");
    switch (instruction) {
      case "WORKDIR":
        this.workdir = text;
        return void mkdirSync(this.at("."), { recursive: true });
      case "COPY":
        return stages.has(words[0]!) ? this.copy(words.slice(1), stages.get(words[0]!)!.root) : this.copy(words, ROOT);
      case "RUN": {
        if (text.startsWith("apt-get ")) return;
        const env = { ...process.env, NODE_ENV: "", npm_config_prefer_offline: "true" };
        await promisify(execFile)("sh", ["-c", text], { cwd: this.at("."), env });
        return;
      }
      case "ENV":
        for (const [name, value] of words.map((pair) => pair.split("=")))
          this.env[name!] = value!.replace(/^\//, `${this.root}/`).replace("$PATH", this.env.PATH);
        return;
      case "USER":
        this.user = text;
        return;
      case "ENTRYPOINT":
        this.entrypoint = JSON.parse(text);
        return;
      case "CMD":
        this.command = JSON.parse(text);
        return;
      case "EXPOSE":
        return;
      default:
        throw new Error(`This stand-in for Docker does not know ${instruction}.`);
    }
  }

  private copy(paths: string[], from: string): void {
    const target = paths.at(-1)!;
    const filter = (path: string) => from !== ROOT || !IGNORED.some((glob) => matchesGlob(relative(ROOT, path), glob));
    for (const source of paths.slice(0, -1).map((path) => join(from, path))) {
      const intoFolder = target.endsWith("/") && statSync(source).isFile();
      const to = this.at(intoFolder ? target + basename(source) : target);
      cpSync(source, to, { recursive: true, verbatimSymlinks: true, filter });
    }
  }
}
