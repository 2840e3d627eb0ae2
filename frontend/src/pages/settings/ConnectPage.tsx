import { pretty } from "../../lib/json";
import { Page } from "../../ui/Page";
import { KeyedSnippets } from "./KeyedSnippets";

export function ConnectPage() {
  const url = `${location.origin}/mcp`;
  const snippets = {
    "Claude Code": `claude mcp add --transport http tares ${url} --header 'Authorization: Bearer {key}'`,
    "Cursor, in ~/.cursor/mcp.json": pretty({
      mcpServers: { tares: { url, headers: { Authorization: "Bearer {key}" } } },
    }),
  };
  return (
    <Page
      title="Connect an editor"
      lead="Tares is an MCP server too, so a coding agent can read timelines, findings and runs."
    >
      <KeyedSnippets title="Set up" purpose="editor" keyRole="read" snippets={snippets} />
    </Page>
  );
}
