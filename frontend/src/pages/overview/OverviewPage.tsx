import { useQuery } from "@tanstack/react-query";
import { Link, useLocation } from "wouter";
import { answer, api } from "../../api/client";
import { approvalsQuery, LIVE, runsQuery } from "../../api/queries";
import type { Api } from "../../api/types";
import { dollars, number } from "../../lib/format";
import { PauseButton } from "../../shell/Pause";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Columns, Page } from "../../ui/Page";
import { Section } from "../../ui/Section";
import { ApprovalCard } from "../runs/ApprovalCard";
import { RunRows } from "../runs/RunRows";
import { Concerns } from "./Concerns";
import { FirstSteps } from "./FirstSteps";
import { Health } from "./Health";

export function OverviewPage() {
  const query = useQuery({
    queryKey: ["overview"],
    queryFn: () => answer(api.GET("/api/overview")),
    refetchInterval: LIVE * 2,
  });
  const hasNeverRun = useQuery(runsQuery({ limit: 1 })).data?.runs.length === 0;
  return (
    <Page title="Overview" lead="What needs you, and what happened in the past day." actions={<PauseButton />}>
      <Loaded query={query}>
        {(overview) => (
          <Columns side={<Health overview={overview} />}>
            <Approvals />
            <Concerns concerns={overview.concerns} />
            {hasNeverRun ? <FirstSteps overview={overview} /> : <Totals totals={overview.last_day} />}
            <Section title="Recent findings" action={<Link href="/runs?outcome=finding">See all</Link>}>
              {overview.findings.length ? (
                <RunRows runs={overview.findings} />
              ) : (
                <Empty title="No findings in the past day" />
              )}
            </Section>
          </Columns>
        )}
      </Loaded>
    </Page>
  );
}

function Approvals() {
  const [, navigate] = useLocation();
  const approvals = useQuery(approvalsQuery).data ?? [];
  // Whoever decides goes on to the run, to see whether the call worked.
  return (
    approvals.length > 0 && (
      <Section title="Waiting for approval">
        {approvals.map((approval) => (
          <ApprovalCard
            key={`${approval.run}/${approval.call}`}
            approval={approval}
            onDecided={() => navigate(`/runs/${approval.run}`)}
          />
        ))}
      </Section>
    )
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
