import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { hasStatus } from "./client";
import { keyStore } from "./key";

export const queryClient: QueryClient = new QueryClient({
  // Tares is often on this machine, so being offline says nothing about reaching it.
  defaultOptions: {
    queries: {
      networkMode: "always",
      retry: (failures, error) => failures < 2 && (hasStatus(error, 0) || hasStatus(error, 503)),
    },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, query) {
      // Asking who we are again leads to the sign-in page.
      if (hasStatus(error, 401) && query.queryKey[0] !== "me") queryClient.invalidateQueries({ queryKey: ["me"] });
    },
  }),
  // Only what is on screen is fetched again, so no change needs its own list of what it affects.
  mutationCache: new MutationCache({ onSettled: () => void queryClient.invalidateQueries() }),
});

keyStore.subscribe(() => queryClient.clear());
