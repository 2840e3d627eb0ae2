import { useQueries } from "@tanstack/react-query";
import { serverToolsQuery } from "../../api/queries";
import type { Tool } from "./rules";

interface Known {
  tools: Tool[];
  /** Servers whose tools nobody has listed yet. */
  unlisted: string[];
}

/** What `servers` listed when they were last reached. */
export function useTools(servers: string[] = []): Known {
  const reports = useQueries({ queries: servers.map(serverToolsQuery) });
  return {
    tools: servers.flatMap((server, index) => reports[index]?.data?.tools.map((tool) => ({ ...tool, server })) ?? []),
    unlisted: servers.filter((_, index) => !reports[index]?.data?.tools.length),
  };
}
