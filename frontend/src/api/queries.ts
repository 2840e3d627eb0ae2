import { queryOptions, useQuery } from "@tanstack/react-query";
import { answer, api } from "./client";
import { LIVE, pacedQuery } from "./polling";
import type { Api, paths } from "./types";

export const meQuery = queryOptions({
  queryKey: ["me"],
  queryFn: () => answer(api.GET("/api/me")),
  staleTime: 60_000,
});

const RANKS: Api["Role"][] = ["ingest", "read", "operator", "admin"];

/** Whether the key has this role or a greater one. */
export function useMay(role: Api["Role"]): boolean {
  return RANKS.indexOf(useQuery(meQuery).data?.role ?? "ingest") >= RANKS.indexOf(role);
}

export const actionsQuery = queryOptions({
  queryKey: ["actions"],
  queryFn: () => answer(api.GET("/api/actions")),
  refetchInterval: LIVE * 3,
});

export const approvalsQuery = queryOptions({
  queryKey: ["approvals"],
  queryFn: () => answer(api.GET("/api/approvals")),
  refetchInterval: LIVE,
});

export const connectorsQuery = queryOptions({
  queryKey: ["connectors"],
  queryFn: () => answer(api.GET("/api/connectors")),
  staleTime: "static",
});

export const overviewQuery = pacedQuery("overview", LIVE * 2, () => answer(api.GET("/api/overview")));

export const sourceHealthQuery = pacedQuery("source-health", LIVE, () => answer(api.GET("/api/source-health")));

export function serverToolsQuery(name: string) {
  return queryOptions({
    queryKey: ["server-tools", name],
    queryFn: () => answer(api.GET("/api/mcp-servers/{name}/tools", { params: { path: { name } } })),
    staleTime: LIVE,
  });
}

export type RunFilter = NonNullable<paths["/api/runs"]["get"]["parameters"]["query"]>;

export function runsQuery(query: RunFilter) {
  return queryOptions({
    queryKey: ["runs", query],
    queryFn: () => answer(api.GET("/api/runs", { params: { query } })),
    refetchInterval: LIVE,
  });
}
