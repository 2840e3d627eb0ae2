import { Link } from "wouter";
import { KINDS, pageOf } from "../../api/catalog";
import type { Api } from "../../api/types";
import { byName, count, number } from "../../lib/format";
import { State } from "../../ui/Badge";
import { Facts } from "../../ui/Facts";
import { Section } from "../../ui/Section";
import { SourceState } from "../sources/SourceState";

/** Those in trouble are among the concerns, however many there are. */
const SOURCES_SHOWN = 12;

function heardAt({ last_event_at }: Api["SourceHealth"]): number {
  return last_event_at ? Date.parse(last_event_at) : 0;
}

export function Health({ overview }: { overview: Api["Overview"] }) {
  const { concerns, sources, default_model } = overview;
  const isWatching =
    overview.enabled_agents > 0 && overview.triggers > 0 && sources.some((source) => source.last_event_at);
  const latest = sources
    .toSorted((a, b) => heardAt(b) - heardAt(a))
    .slice(0, SOURCES_SHOWN)
    .toSorted(byName);
  return (
    <>
      <Section
        title="Tares itself"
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
              <Link href={KINDS.agent.page}>
                {overview.agents
                  ? `${number(overview.enabled_agents)} of ${number(overview.agents)} switched on`
                  : "None yet"}
              </Link>
            ),
            "Default model": <Link href={KINDS.provider.page}>{default_model?.model ?? "None: built-in triage"}</Link>,
            Version: overview.version,
          }}
        />
      </Section>
      {sources.length > 0 && (
        <Section title="Sources" action={<Link href={KINDS.source.page}>See all</Link>}>
          <ul className="panel rows">
            {latest.map((source) => (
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
