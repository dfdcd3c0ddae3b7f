import { useEffect, useState } from "preact/hooks";

/** An address such as `#/runs/r12?status=failed`. */
export interface Route {
  page: string;
  item?: string;
  query: URLSearchParams;
}

export function currentRoute(): Route {
  const [, path = "", query] = /^#?\/?([^?]*)(.*)$/s.exec(location.hash) ?? [];
  const [page, item] = path.split("/");
  // This decodes the item, and never throws on a broken escape.
  return {
    page: page || "approvals",
    item: item && new URLSearchParams(`a=${item}`).get("a")!,
    query: new URLSearchParams(query),
  };
}

export function useRoute(): Route {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return currentRoute();
}

/** Narrows this page's list, from its start. It leaves no entry in the browser's history. */
export function setFilter(change: { search?: string; status?: string }): void {
  const { page, query } = currentRoute();
  const { search, status } = Object.fromEntries(query);
  location.replace(withQuery(`#/${page}`, { search, status, ...change }));
}

export function withQuery(path: string, values: Record<string, string | number | undefined>): string {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}
