import type { Api } from "../../api/types";
import { listed } from "../../lib/format";

export const OPS: Record<Api["Op"], string> = {
  eq: "is",
  neq: "is not",
  contains: "contains",
  in: "is one of",
  gt: "is over",
  gte: "is at least",
  lt: "is under",
  lte: "is at most",
};

export const AGGREGATES: Record<Api["Aggregate"], string> = {
  count: "number of events",
  sum: "total",
  avg: "average",
  min: "lowest",
  max: "highest",
  any: "any value",
};

const COMPARISONS: Record<string, string> = {
  ">": OPS.gt,
  ">=": OPS.gte,
  "<": OPS.lt,
  "<=": OPS.lte,
  "==": OPS.eq,
  "=": OPS.eq,
  "!=": OPS.neq,
};

/** A trigger as one sentence. */
export function sentenceOf({
  condition = {},
  sources = [],
  filters = [],
  key_field,
  cooldown,
}: Api["Trigger"]): string {
  if (condition.every != null) return `Fires every ${condition.every || "…"}, for the whole project.`;
  const entity = listed([...new Set([key_field ?? "entity", ...(condition.group_by ?? [])])]);
  const tests = filters.map(({ field, op, value }) => `${field || "…"} ${OPS[op]} ${[value].flat().join(", ") || "…"}`);
  const from = `${listed(sources, "disjunction") || "…"}${tests.length ? ` where ${listed(tests)}` : ""}`;
  const rest = `at most once in ${cooldown ?? "5m"}`;
  if (condition.absent != null)
    return `Fires for each ${entity} with no event from ${from} for ${condition.absent || "…"}.`;

  const [aggregate, predicate, field] = [
    condition.aggregate ?? "count",
    condition.predicate ?? "> 0",
    condition.field ?? "value",
  ];
  if (aggregate === "count" && predicate === "> 0")
    return `Fires for each ${entity} on any event from ${from}, ${rest}.`;
  const measure =
    { count: "the number of events", any: `any ${field}` }[aggregate as string] ??
    `the ${AGGREGATES[aggregate]} ${field}`;
  const comparison = predicate.replace(/^([<>=!]+)\s*/, (whole, sign: string) => `${COMPARISONS[sign] ?? whole} `);
  return `Watches ${from}. Fires for each ${entity} when ${measure} in ${condition.window ?? "5m"} ${comparison}, ${rest}.`;
}
