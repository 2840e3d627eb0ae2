import { useQuery } from "@tanstack/react-query";
import { Link, useLocation } from "wouter";
import { approvalsQuery, overviewQuery, runsQuery } from "../../api/queries";
import type { Api } from "../../api/types";
import { dollars, number } from "../../lib/format";
import { PauseButton } from "../../shell/Pause";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Failure } from "../../ui/Notice";
import { Columns, Page } from "../../ui/Page";
import { Section } from "../../ui/Section";
import { Some } from "../../ui/Some";
import { ApprovalCard } from "../runs/ApprovalCard";
import { RunRows } from "../runs/RunRows";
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
              {overview.last_day.runs > 0 ? (
                <Totals totals={overview.last_day} />
              ) : (
                <NoRecentRuns overview={overview} />
              )}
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

/** They wait for nothing else on the page, since the rest can be slow or fail. */
function Approvals() {
  const [, navigate] = useLocation();
  const { data: approvals = [], error } = useQuery(approvalsQuery);
  // Whoever decides goes on to the run, to see whether the call worked.
  return (
    (approvals.length > 0 || error) && (
      <Section title="Waiting for approval">
        <Failure error={error} />
        <Some of={approvals} first={10}>
          {(shown) =>
            shown.map((approval) => (
              <ApprovalCard
                key={`${approval.run}/${approval.call}`}
                approval={approval}
                onDecided={() => navigate(`/runs/${approval.run}`)}
              />
            ))
          }
        </Some>
      </Section>
    )
  );
}

function NoRecentRuns({ overview }: { overview: Api["Overview"] }) {
  return (
    <Loaded query={useQuery(runsQuery({ limit: 1 }))}>
      {({ runs }) => (runs.length ? <Totals totals={overview.last_day} /> : <FirstSteps overview={overview} />)}
    </Loaded>
  );
}

function Totals({ totals }: { totals: Api["RunTotals"] }) {
  const figures = {
    Runs: number(totals.runs),
    "Fell short": number(totals.fell_short),
    Actions: number(totals.actions),
    "Model spend": dollars(totals.cost_usd),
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
