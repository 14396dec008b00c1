// The compose file and the Helm chart, as their own tools render them.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { ROOT } from "./processes.js";
import { condaProgram } from "./programs.js";

export const helm = condaProgram("kubernetes-helm", "helm");
export const compose = condaProgram("docker-compose", "docker-compose");

/** Throws with what the program said, if it fails. */
export function output(program: string, args: string[], input?: string): string {
  return execFileSync(program, args, { cwd: join(ROOT, "deploy"), input, encoding: "utf8", stdio: "pipe" });
}

export function renderChart(values: object) {
  const text = output(helm!, ["template", "fleet", "helm", "--namespace=jobs", "--values=-"], JSON.stringify(values));
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  return Object.fromEntries(objects.map((object) => [`${object.kind}/${object.metadata.name}`, object]));
}

export function renderCompose(envFile: string) {
  return JSON.parse(output(compose!, ["--file=compose.yaml", `--env-file=${envFile}`, "config", "--format=json"]));
}
