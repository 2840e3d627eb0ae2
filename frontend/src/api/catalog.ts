import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { answer, api } from "./client";
import type { Api } from "./types";

export interface Items {
  project: Api["Project"];
  source: Api["Source"];
  trigger: Api["Trigger"];
  agent: Api["Agent"];
  skill: Api["Skill"];
  server: Api["McpServer"];
  provider: Api["Provider"];
  credential: Api["Credential"];
}
export type Kind = keyof Items;
export type Shown<K extends Kind> = Items[K] & { meta: Api["Meta"] };

export const KINDS = {
  project: { route: "/api/projects", page: "/projects", noun: "project", title: "Projects" },
  source: { route: "/api/sources", page: "/sources", noun: "source", title: "Sources" },
  trigger: { route: "/api/triggers", page: "/triggers", noun: "trigger", title: "Triggers" },
  agent: { route: "/api/agents", page: "/agents", noun: "agent", title: "Agents" },
  skill: { route: "/api/skills", page: "/skills", noun: "skill", title: "Skills" },
  server: { route: "/api/mcp-servers", page: "/settings/mcp-servers", noun: "MCP server", title: "MCP servers" },
  provider: { route: "/api/providers", page: "/settings/providers", noun: "provider", title: "Providers" },
  credential: {
    route: "/api/integrations/github",
    page: "/settings/credentials",
    noun: "GitHub credential",
    title: "Credentials",
  },
} as const;

export interface Address {
  name: string;
  project?: string;
}

/** Only a skill's name needs its project to be unique. */
export function addressOf(kind: Kind, { name, project }: Address): Address {
  return kind === "skill" ? { name, project } : { name };
}

export function pageOf(kind: Kind, item: Address): string {
  const { name, project } = addressOf(kind, item);
  return `${KINDS[kind].page}/${encodeURIComponent(name)}${project ? `?${new URLSearchParams({ project })}` : ""}`;
}

/** `-` keeps it apart from an item that is called "new". */
export function newPageOf(kind: Kind): string {
  return `${KINDS[kind].page}/-/new`;
}

/** Makes an update a conflict if the item has changed since `draft` was read. */
export function ifMatch(draft: object): { "If-Match"?: string } {
  return { "If-Match": (draft as { meta?: Api["Meta"] }).meta?.etag };
}

/** Every kind has the same routes, so the client is shown the agents' and the answer is given its own type. */
export function resource<K extends Kind>(kind: K) {
  const all = KINDS[kind].route as "/api/agents";
  const one = `${all}/{name}` as const;
  const at = ({ name, project }: Address) => ({ path: { name }, query: { project } });
  return {
    list: () => answer<unknown>(api.GET(all)) as Promise<Shown<K>[]>,
    get: (address: Address) => answer<unknown>(api.GET(one, { params: at(address) })) as Promise<Shown<K>>,
    create: (body: Items[K]) => answer<unknown>(api.POST(all, { body: body as Api["Agent"] })) as Promise<Shown<K>>,
    update: (address: Address, body: Items[K]) =>
      answer<unknown>(
        api.PUT(one, { params: { ...at(address), header: ifMatch(body) }, body: body as Api["Agent"] }),
      ) as Promise<Shown<K>>,
    remove: (address: Address, etag: string) =>
      api.DELETE(one, { params: { ...at(address), header: { "If-Match": etag } } }),
    removeSecret: (name: string, field: string) =>
      api.DELETE(`${one}/secrets/{field}`, { params: { path: { name, field } } }),
  };
}

/** A list can be a megabyte, and many parts of a page read it. A change made here refreshes it at once. */
export function useItems<K extends Kind>(kind: K): UseQueryResult<Shown<K>[]> {
  return useQuery({ queryKey: ["items", kind], queryFn: resource(kind).list, staleTime: 10_000 });
}

export function useNames(kind: Kind): string[] {
  return [...new Set(useItems(kind).data?.map((item) => item.name))];
}
