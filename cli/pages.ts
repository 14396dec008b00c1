import type { TaskFilter, TaskSummary } from "../proto/gen/index.js";
import type { Transport } from "../sdk/transport/transport.js";

export async function allPages<Page extends { nextPageToken?: string }, Item>(
  read: (pageToken: string | undefined) => Promise<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  let pageToken: string | undefined;
  do {
    const page = await read(pageToken);
    items.push(...(itemsOf(page) ?? []));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return items;
}

/** The newest `limit` tasks that match. With `more`, there may be others. */
export async function newestTasks(transport: Transport, filter: TaskFilter, limit: number) {
  const tasks: TaskSummary[] = [];
  for (let pageToken: string | undefined; ; ) {
    const pageSize = Math.min(500, limit - tasks.length);
    const page = await transport.call("OperationsService", "ListTasks", { filter, pageSize, pageToken });
    tasks.push(...(page.tasks ?? []));
    pageToken = page.nextPageToken;
    if (!pageToken || tasks.length === limit) {
      return { tasks, total: page.total, more: Boolean(pageToken), nowMs: page.nowMs ?? 0 };
    }
  }
}
