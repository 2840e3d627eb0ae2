import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { overviewQuery, runsQuery } from "../../api/queries";
import type { Api } from "../../api/types";
import { dollars, number } from "../../lib/format";
import { PauseButton } from "../../shell/Pause";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Columns, Page } from "../../ui/Page";
import { Section } from "../../ui/Section";
import { RunRows } from "../runs/RunRows";
import { Approvals } from "./Approvals";
import { Concerns } from "./Concerns";
import { FirstSteps } from "./FirstSteps";
import { Health } from "./Health";

export function OverviewPage() {
  const query = useQuery(overviewQuery);
  return (
    <Page title="Overview" lead="What needs you, and what happened in the past day." actions={<PauseButton />}>
      <Columns side={query.data && <Health overview={query.data} />}>
        <Approvals />
        <Loaded query={query}>
          {(overview) => (
            <>
              <Concerns concerns={overview.concerns} />
              <Progress overview={overview} />
              <Section title="Recent findings" action={<Link href="/runs?outcome=finding">See all</Link>}>
                {overview.findings.length ? (
                  <RunRows runs={overview.findings} />
                ) : (
                  <Empty title="No findings in the past day" />
                )}
              </Section>
            </>
          )}
        </Loaded>
      </Columns>
    </Page>
  );
}

/** A question asked on the first day is a run too, so the steps stay until there is an agent with events to read. */
function Progress({ overview }: { overview: Api["Overview"] }) {
  const { agents, sources, last_day } = overview;
  const isSetUp = agents > 0 && sources.some((source) => source.last_event_at);
  const latest = useQuery({ ...runsQuery({ limit: 1 }), enabled: last_day.runs === 0 }).data;
  const hasNeverRun = last_day.runs === 0 && latest?.runs.length === 0;
  return (
    <>
      {(!isSetUp || hasNeverRun) && <FirstSteps overview={overview} />}
      {(last_day.runs > 0 || (isSetUp && !hasNeverRun)) && <Totals totals={last_day} />}
    </>
  );
}

function Totals({ totals }: { totals: Api["RunTotals"] }) {
  const figures = {
    Runs: number(totals.runs),
    "Failed or capped": number(totals.fell_short),
    Actions: number(totals.actions),
    "Model spend": dollars(totals.cost_usd),
    ...(totals.unpriced > 0 && { "Runs of unknown price": number(totals.unpriced) }),
  };
  return (
    <dl className="panel totals">
      {Object.entries(figures).map(([name, figure]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            {figure}
            {totals.partial && "+"}
          </dd>
        </div>
      ))}
    </dl>
  );
}
