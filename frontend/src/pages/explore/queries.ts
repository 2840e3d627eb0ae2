import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import { LIVE } from "../../api/polling";
import type { Api } from "../../api/types";

export type Scope = Pick<Api["ReadArgs"], "project" | "window" | "until">;

/** The last answer stays in view while the next loads, so that zooming does not blank the page. */
function evidence<T>(key: unknown[], request: () => Promise<{ data?: T }>) {
  return queryOptions({
    queryKey: key,
    queryFn: () => answer(request()),
    placeholderData: keepPreviousData,
    staleTime: LIVE,
  });
}

export const readQuery = (body: Api["ReadArgs"]) => evidence(["read", body], () => api.POST("/read", { body }));

/** The bars and the suggestions ask for as many rows, so that one answer can serve both. */
export function statsQuery(args: Api["StatsArgs"]) {
  const body = { where: {}, top: 100, ...args };
  return evidence(["stats", body], () => api.POST("/stats", { body }));
}

export const suspectsQuery = (body: Api["SuspectsArgs"]) =>
  evidence(["suspects", body], () => api.POST("/suspects", { body }));

export const labelsQuery = (body: Api["ReadArgs"]) =>
  evidence(["labels", body], () => api.POST("/api/labels", { body }));

export const histogramQuery = (body: Api["ReadArgs"]) =>
  evidence(["histogram", body], () => api.POST("/api/histogram", { body }));

export function entityValuesQuery(by: string, scope: Scope) {
  return {
    ...statsQuery({ ...scope, by }),
    select: ({ rows }: Api["StatsAnswer"]): string[] => rows.map((row) => row.value).toSorted(),
  };
}

/** The label that most likely names entities. */
export function entityLabelOf(labels: Api["LabelUse"][] = []): string {
  const primary = labels.filter((label) => label.primary).map((label) => label.name);
  return primary.includes("service") ? "service" : (primary[0] ?? "service");
}
