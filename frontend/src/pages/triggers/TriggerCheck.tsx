import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import type { Api } from "../../api/types";
import { useAddress } from "../../catalog/address";
import { count, number } from "../../lib/format";
import { useSettled } from "../../lib/settled";
import { Badge } from "../../ui/Badge";
import { Empty } from "../../ui/Empty";
import { entityName } from "../../ui/Labels";
import { Loaded } from "../../ui/Loaded";
import { Warnings } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Ago, Clock } from "../../ui/Time";

/** Whether a trigger would have fired lately, and if not, why not. */
export function TriggerCheck({ trigger, isEdited }: { trigger: Api["Trigger"]; isEdited: boolean }) {
  const saved = useAddress("trigger");
  const body = useSettled(trigger);
  const isReady = Boolean(body.sources?.length || body.condition?.every);
  const query = useQuery({
    queryKey: ["trigger-check", body],
    queryFn: () =>
      answer(
        saved && !isEdited
          ? api.GET("/api/triggers/{name}/check", { params: { path: saved } })
          : api.POST("/api/preview/trigger", { body: { ...body, name: body.name || "new" } }),
      ),
    enabled: isReady,
    placeholderData: keepPreviousData,
  });
  return (
    <Section
      title="Would it have fired?"
      hint={
        isReady &&
        query.data && (
          <>
            Checked against events since <Clock time={query.data.from} />.
          </>
        )
      }
    >
      {isReady ? (
        <Loaded query={query}>
          {({ obstacles, entities }) => (
            <>
              <Warnings texts={obstacles} />
              {body.condition?.every && <p className="muted">It fires on its schedule, whatever arrives.</p>}
              {entities.length > 0 && (
                <ul className="panel rows">
                  {entities.map((candidate, index) => (
                    <Candidate key={index} candidate={candidate} />
                  ))}
                </ul>
              )}
            </>
          )}
        </Loaded>
      ) : (
        <Empty title="Choose a source to find out" />
      )}
    </Section>
  );
}

function Candidate({
  candidate: { entity, times_met, value, last_fired_at, cooling_until },
}: {
  candidate: Api["Candidate"];
}) {
  return (
    <li>
      <div className="row apart">
        <b>{entityName(entity)}</b>
        <Badge tone={times_met ? "warn" : "plain"}>
          {times_met ? `Met in ${count(times_met, "window")}` : "Not met"}
        </Badge>
      </div>
      <div className="meta">
        {value != null && <span>Measured {number(value)}</span>}
        {last_fired_at && (
          <span>
            Fired <Ago time={last_fired_at} />
          </span>
        )}
        {cooling_until && (
          <span>
            Cooling down until <Clock time={cooling_until} />
          </span>
        )}
      </div>
    </li>
  );
}
