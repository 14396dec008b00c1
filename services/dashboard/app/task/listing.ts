import type { ListTasksRequest, ListTasksResponse } from "../../../../proto/gen/index.js";
import { call } from "../api.js";
import { type Live, useLive } from "../live.js";

/** A search of many tasks answers in slices that may be empty. This many are read before the user is asked. */
const MAX_SLICES = 10;

/** A page of tasks, which is empty only if the listing has ended or a long search found nothing. */
export function useTasks(request: ListTasksRequest): Live<ListTasksResponse> {
  return useLive(["tasks", request], async (signal) => {
    let page = await call("OperationsService", "ListTasks", request, signal);
    for (let slices = 1; slices < MAX_SLICES && !page.tasks?.length && page.nextPageToken; slices++) {
      page = await call("OperationsService", "ListTasks", { ...request, pageToken: page.nextPageToken }, signal);
    }
    return page;
  });
}
