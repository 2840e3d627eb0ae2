import { Link } from "wouter";
import { KINDS, pageOf } from "../../api/catalog";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { State } from "../../ui/Badge";
import { Facts } from "../../ui/Facts";
import { Section } from "../../ui/Section";
import { SourceState } from "../sources/SourceState";

export function Health({ overview }: { overview: Api["Overview"] }) {
  const { concerns, sources, default_model } = overview;
  const isWatching =
    overview.enabled_agents > 0 && overview.triggers > 0 && sources.some((source) => source.last_event_at);
  return (
    <>
      <Section
        title="Health"
        action={
          concerns.length ? (
            <State tone="warn">{count(concerns.length, "concern")}</State>
          ) : (
            <State tone={isWatching ? "good" : "plain"}>
              {isWatching ? "No concerns" : "Not watching anything yet"}
            </State>
          )
        }
      >
        <Facts
          facts={{
            Agents: (
              <Link href={KINDS.agent.page}>{`${overview.enabled_agents} of ${overview.agents} switched on`}</Link>
            ),
            "Default model": <Link href={KINDS.provider.page}>{default_model?.model ?? "None: built-in triage"}</Link>,
            Version: overview.version,
          }}
        />
      </Section>
      {sources.length > 0 && (
        <Section title="Sources">
          <ul className="panel rows">
            {sources.map((source) => (
              <li key={source.name} className="row apart">
                <Link className="row-link" href={pageOf("source", source)}>
                  {source.name}
                </Link>
                <SourceState health={source} />
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}
