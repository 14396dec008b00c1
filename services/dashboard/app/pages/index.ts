import type { FunctionComponent } from "preact";
import type { Params } from "../route.js";
import { Actors } from "./actors.js";
import { Call } from "./call.js";
import { Dataflows } from "./dataflows.js";
import { Deployments } from "./deployments.js";
import { Graph } from "./graph.js";
import { Groups } from "./groups.js";
import { Health } from "./health.js";
import { Limits } from "./limits.js";
import { Nodes } from "./nodes.js";
import { Overview } from "./overview.js";
import { Schedules } from "./schedules.js";
import { Sequences } from "./sequences.js";
import { TaskPage } from "./task.js";
import { Tasks } from "./tasks.js";
import { Timeline } from "./timeline.js";

type View = FunctionComponent<{ params: Params }>;

interface MenuEntry {
  name: string;
  title: string;
  /** Follows "g" on the keyboard. */
  key: string;
  view: View;
  /** Starts a part of the menu. */
  heading?: string;
}

export const MENU: MenuEntry[] = [
  { name: "overview", title: "Overview", key: "o", view: Overview },
  { name: "tasks", title: "Tasks", key: "t", view: Tasks },
  { name: "graph", title: "Graph", key: "g", view: Graph },
  { name: "timeline", title: "Timeline", key: "i", view: Timeline },
  { name: "actors", title: "Actors", key: "a", view: Actors, heading: "Work" },
  { name: "sequences", title: "Sequences", key: "q", view: Sequences },
  { name: "dataflows", title: "Dataflows", key: "f", view: Dataflows },
  { name: "schedules", title: "Schedules", key: "s", view: Schedules },
  { name: "nodes", title: "Nodes", key: "n", view: Nodes, heading: "Fleet" },
  { name: "groups", title: "Groups", key: "p", view: Groups },
  { name: "limits", title: "Limits", key: "l", view: Limits },
  { name: "deployments", title: "Deployments", key: "d", view: Deployments },
  { name: "health", title: "Health", key: "h", view: Health },
];

const VIEWS = new Map<string, View>([
  ...MENU.map(({ name, view }) => [name, view] as const),
  ["task", TaskPage],
  ["call", Call],
]);

export function pageNamed(name: string): View {
  return VIEWS.get(name) ?? Overview;
}
