import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { answer, api } from "../../api/client";
import type { Api } from "../../api/types";
import { useStartingProject } from "../../catalog/address";
import { ProjectField } from "../../catalog/fields";
import { useDraft } from "../../form/slot";
import { Badge } from "../../ui/Badge";
import { Dialog } from "../../ui/Dialog";
import { Loaded } from "../../ui/Loaded";
import { ImportPlan } from "../settings/ImportPlan";

export function StartersButton() {
  return (
    <Dialog label="Add a starter" title="Add a starter">
      {(close) => <Starters close={close} />}
    </Dialog>
  );
}

function Starters({ close }: { close(): void }) {
  const [query, form] = useDraft({ project: useStartingProject() });
  const [chosen, choose] = useState<Api["Import"]>();
  const starters = useQuery({
    queryKey: ["starters", query],
    queryFn: () => answer(api.GET("/api/starters", { params: { query } })),
  });
  return (
    <div className="stack">
      <p className="muted">A starter is an agent that only reads, with its trigger and its runbook.</p>
      {chosen ? (
        <ImportPlan catalog={chosen} onApplied={close} />
      ) : (
        <>
          <ProjectField of={form.at("project")} />
          <Loaded query={starters}>
            {(starters) => (
              <div className="cards">
                {starters.map(({ name, title, description, installed, yaml }) => (
                  <button key={name} type="button" className="card" onClick={() => choose({ yaml })}>
                    <span className="row">
                      <b>{title}</b>
                      {installed && <Badge tone="good">Added</Badge>}
                    </span>
                    <span className="muted">{description}</span>
                  </button>
                ))}
              </div>
            )}
          </Loaded>
        </>
      )}
    </div>
  );
}
