import { useSearchParams } from "wouter";

export type Search = Record<string, string | undefined>;

/** The query string as a page's state, so that every view has a link. A change starts again at the first page. */
export function useSearch(): [Search, (changes: Search) => void] {
  const [params, setParams] = useSearchParams();
  const search: Search = Object.fromEntries(params);
  return [search, (changes) => setParams(queryOf({ ...search, cursor: undefined, ...changes }))];
}

export function queryOf(search: Search): URLSearchParams {
  return new URLSearchParams(Object.entries(search).filter((entry): entry is [string, string] => Boolean(entry[1])));
}
