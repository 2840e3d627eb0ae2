import { useQuery } from "@tanstack/react-query";
import { Badge } from "../../ui/Badge";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Section } from "../../ui/Section";
import { WithTimes } from "../../ui/Time";
import { EntityLink } from "./EntityLink";
import { type Scope, suspectsQuery } from "./queries";

const SHOWN = 5;

export function Suspects({ scope, label }: { scope: Scope; label: string }) {
  return (
    <Section title="Suspects" hint="The likeliest causes in this window.">
      <Loaded query={useQuery(suspectsQuery({ ...scope, by: label }))}>
        {({ suspects, stands_out, complete }) => (
          <>
            {!complete && <p className="muted">Time ran out, so this covers only part of the window.</p>}
            {!stands_out && <Empty title="Nothing stands out" />}
            {suspects.length > 0 && (
              <ol className="panel rows">
                {suspects.slice(0, SHOWN).map(({ value, score, reasons }, rank) => (
                  <li key={value}>
                    <div className="row apart">
                      <EntityLink label={label} value={value} />
                      <Badge tone={stands_out && rank === 0 ? "bad" : "plain"}>Score {score.toFixed(1)}</Badge>
                    </div>
                    <ul className="reasons">
                      {reasons.map((reason) => (
                        <li key={reason}>
                          <WithTimes text={reason} />
                        </li>
                      ))}
                    </ul>
                  </li>
                ))}
                {suspects.length > SHOWN && <li className="muted">And {suspects.length - SHOWN} less likely.</li>}
              </ol>
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}
