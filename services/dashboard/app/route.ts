// The page and its filters stand after the URL's "#", so every view can be linked to, also under a proxy's prefix.
import { useEffect, useState } from "preact/hooks";

export type Params = Record<string, string | undefined>;

export interface Route {
  page: string;
  params: Params;
}

export function href(page: string, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((pair): pair is [string, string] => !!pair[1]));
  return `#/${page}${query.size > 0 ? `?${query}` : ""}`;
}

export function go(page: string, params?: Params): void {
  location.hash = href(page, params);
}

/** Stays on the page. A change of filter starts from the first page of results. */
export function changeParams(changes: Params): void {
  const { page, params } = currentRoute();
  go(page, { ...params, page: undefined, ...changes });
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = () => setRoute(currentRoute());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

function currentRoute(): Route {
  const [, page, query] = /^#\/([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { page: page || "overview", params: Object.fromEntries(new URLSearchParams(query)) };
}
