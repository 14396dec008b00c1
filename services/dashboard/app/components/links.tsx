import { NONE } from "../format.js";
import { href } from "../route.js";

const SHORT_ID = 8;

export function shortId(id = ""): string {
  return id.slice(0, SHORT_ID);
}

export function TaskLink({ id }: { id: string | undefined }) {
  return <IdLink id={id} to={href("task", { id })} />;
}

export function NodeLink({ id }: { id: string | undefined }) {
  return <IdLink id={id} to={href("nodes", { node: id })} />;
}

export function VersionLink({ version }: { version: string | undefined }) {
  return <IdLink id={version} to={href("deployments", { version })} />;
}

export function FunctionLink({ name }: { name: string | undefined }) {
  return <a href={href("tasks", { function: name })}>{name}</a>;
}

function IdLink({ id, to }: { id: string | undefined; to: string }) {
  if (!id) return <>{NONE}</>;
  return (
    <a class="mono" href={to} title={id}>
      {shortId(id)}
    </a>
  );
}
