import { queryOptions } from "@tanstack/react-query";

/** How often a page that is in view asks for news, in milliseconds. A hidden tab does not ask. */
export const LIVE = 5000;

/** The most of its time that Tares should spend on one query of one tab. */
const SHARE = 0.02;
const SLOWEST = 60_000;

/** A query whose cost grows with the deployment. The longer it takes, the less often it is asked. */
export function pacedQuery<T>(name: string, fastest: number, request: () => Promise<T>) {
  let took = 0;
  return queryOptions({
    queryKey: [name],
    queryFn() {
      const began = performance.now();
      return request().finally(() => {
        took = performance.now() - began;
      });
    },
    refetchInterval: () => Math.min(Math.max(took / SHARE, fastest), SLOWEST),
  });
}
