import { useQuery } from "@tanstack/react-query";
import { useItems } from "../../api/catalog";
import { serverToolsQuery } from "../../api/queries";
import { ItemList } from "../../catalog/ItemList";
import { count } from "../../lib/format";
import { State } from "../../ui/Badge";
import { TestButton } from "./ServerTest";
import { isWithheld } from "./ToolList";

export function ServerList() {
  const agents = useItems("agent").data;
  const usersOf = (server: string): string | undefined =>
    agents && count(agents.filter((agent) => agent.mcp_servers?.includes(server)).length, "agent");
  return (
    <ItemList
      kind="server"
      lead="Register a server once. Each agent then opts in to it, under External tools."
      empty="An MCP server gives agents tools that reach outside Tares, such as restarting a service or opening an issue."
      describe={(server) => server.url}
      columns={[
        { title: "Used by", is: "extra", cell: ({ name }) => usersOf(name) },
        { title: "Status", cell: ({ name }) => <ServerState name={name} /> },
        { title: "Test", is: "end", cell: ({ name }) => <TestButton name={name} /> },
      ]}
    />
  );
}

function ServerState({ name }: { name: string }) {
  const report = useQuery(serverToolsQuery(name)).data;
  if (!report) return null;
  const withheld = report.tools.filter(isWithheld).length;
  if (report.error) return <State tone="bad">Unreachable</State>;
  if (!report.ok) return <State tone="plain">Not tested</State>;
  return withheld ? (
    <State tone="warn">{withheld} withheld</State>
  ) : (
    <State tone="good">{count(report.tools.length, "tool")}</State>
  );
}
