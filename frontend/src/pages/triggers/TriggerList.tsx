import { useItems } from "../../api/catalog";
import { ItemList } from "../../catalog/ItemList";
import { count } from "../../lib/format";
import { State } from "../../ui/Badge";
import { sentenceOf } from "./sentence";

export function TriggerList() {
  const agents = useItems("agent").data;
  return (
    <ItemList
      kind="trigger"
      lead="When to wake an agent."
      empty="A trigger watches sources, and starts a run for each entity that meets its condition."
      describe={sentenceOf}
      columns={[
        { title: "Project", is: "extra", cell: (trigger) => trigger.project },
        {
          title: "Status",
          cell({ name, paused }) {
            if (paused) return <State tone="plain">Paused</State>;
            const woken = agents?.filter((agent) => agent.enabled && agent.trigger === name);
            return (
              woken && (
                <State tone={woken.length ? "good" : "warn"}>
                  Wakes {woken.length ? count(woken.length, "agent") : "no agent"}
                </State>
              )
            );
          },
        },
      ]}
    />
  );
}
