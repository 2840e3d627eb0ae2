import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { runsQuery } from "../../api/queries";
import type { Api } from "../../api/types";
import { queryOf } from "../../lib/search";
import { Empty } from "../../ui/Empty";
import { entityName } from "../../ui/Labels";
import { Loaded } from "../../ui/Loaded";
import { Section } from "../../ui/Section";
import { Ago } from "../../ui/Time";
import { Effects, RunStatus, titleOf } from "./status";

export function RunRows({ runs }: { runs: Api["RunSummary"][] }) {
  return (
    <ol className="panel rows runs">
      {runs.map((run) => (
        <li key={run.id} className="run-row">
          <RunStatus status={run.status} />
          <div>
            <Link className="row-link" href={`/runs/${run.id}`}>
              {titleOf(run)}
            </Link>
            <div className="meta">
              <b>{entityName(run.entity)}</b>
              <span>{run.agent}</span>
              {run.rule_based && <span>rule-based</span>}
              <Effects run={run} />
            </div>
          </div>
          <Ago time={run.created_at} />
        </li>
      ))}
    </ol>
  );
}

export function RecentRuns({ filter }: { filter: { agent: string } | { project: string } }) {
  return (
    <Section title="Recent runs" action={<Link href={`/runs?${queryOf(filter)}`}>See all</Link>}>
      <Loaded query={useQuery(runsQuery({ ...filter, limit: 5 }))}>
        {({ runs }) => (runs.length ? <RunRows runs={runs} /> : <Empty title="No runs yet" />)}
      </Loaded>
    </Section>
  );
}
