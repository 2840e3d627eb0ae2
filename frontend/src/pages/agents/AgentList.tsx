import { ItemList } from "../../catalog/ItemList";
import { State } from "../../ui/Badge";
import { Abilities } from "./Abilities";
import { StartersButton } from "./Starters";

export function AgentList() {
  return (
    <ItemList
      kind="agent"
      lead="An agent reads the evidence and concludes. It acts only through the MCP servers that you give it."
      empty="Begin with a starter, or write your own."
      describe={(agent) => <Abilities agent={agent} />}
      actions={<StartersButton />}
      columns={[
        { title: "Trigger", is: "extra", cell: (agent) => agent.trigger ?? <span className="muted">None</span> },
        { title: "Project", is: "extra", cell: (agent) => agent.project },
        {
          title: "Status",
          cell: ({ enabled, dry_run }) =>
            enabled ? (
              <State tone={dry_run ? "info" : "good"}>{dry_run ? "Dry run" : "On"}</State>
            ) : (
              <State tone="plain">Off</State>
            ),
        },
      ]}
    />
  );
}
