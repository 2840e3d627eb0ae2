import { useQuery } from "@tanstack/react-query";
import { useParams } from "wouter";
import { answer, api } from "../../api/client";
import { LIVE } from "../../api/polling";
import type { Api } from "../../api/types";
import { listed } from "../../lib/format";
import { Badge } from "../../ui/Badge";
import { entityName } from "../../ui/Labels";
import { Lines } from "../../ui/Lines";
import { Loaded } from "../../ui/Loaded";
import { Markdown } from "../../ui/Markdown";
import { Message, Notice } from "../../ui/Notice";
import { Columns, Page } from "../../ui/Page";
import { Section } from "../../ui/Section";
import { Ago } from "../../ui/Time";
import { ApprovalCard } from "./ApprovalCard";
import { Calls } from "./Calls";
import { RunActions } from "./RunActions";
import { RunFacts } from "./RunFacts";
import { Steps } from "./Steps";
import { isUnderWay, RunStatus, titleOf } from "./status";

type Run = Api["Run"];

/** The milliseconds until the run is read again. Its verification and its notifications come after its end. */
function refreshOf(run: Run): number {
  if (isUnderWay(run)) return 1000;
  const hasJustEnded = Date.now() - Date.parse(run.ended_at ?? "") < 60_000;
  const isAwaited = run.verification === "pending" || run.notifications.some(({ status }) => status === "pending");
  return hasJustEnded || isAwaited ? LIVE : 60_000;
}

export function RunPage() {
  const { id } = useParams<{ id: string }>();
  const query = useQuery({
    queryKey: ["run", id],
    queryFn: () => answer(api.GET("/api/runs/{id}", { params: { path: { id } } })),
    refetchInterval: ({ state: { data } }) => data !== undefined && refreshOf(data),
  });
  const run = query.data;
  return (
    <Page
      key={id}
      title={run ? titleOf(run) : "Run"}
      parent={{ page: "/runs", title: "Runs" }}
      lead={run && <Byline run={run} />}
      actions={run && <RunActions run={run} />}
    >
      <Loaded query={query}>
        {(run) => (
          <Columns side={<RunFacts run={run} />}>
            {approvalsOf(run).map((approval) => (
              <ApprovalCard key={approval.call} approval={approval} />
            ))}
            <Conclusion run={run} />
            <Calls run={run} />
            <Evidence run={run} />
            <Steps run={run} />
          </Columns>
        )}
      </Loaded>
    </Page>
  );
}

function approvalsOf({ id, agent, projects, entity, calls }: Run): Api["Approval"][] {
  return calls.flatMap((call) =>
    call.approval_expires_at
      ? {
          ...call,
          run: id,
          call: call.id,
          agent,
          projects,
          entity,
          why: call.approval_reason ?? "",
          expires_at: call.approval_expires_at,
        }
      : [],
  );
}

function Byline({ run }: { run: Run }) {
  return (
    <div className="meta">
      <RunStatus status={run.status} />
      <b>{entityName(run.entity)}</b>
      <span>{run.agent}</span>
      <Ago time={run.created_at} />
      {run.verdict && <Badge>{run.verdict}</Badge>}
      {run.outcome === "no_op" && <Badge>Nothing to report</Badge>}
      {run.rule_based && <Badge>Rule-based, no model</Badge>}
    </div>
  );
}

function Conclusion({ run }: { run: Run }) {
  return (
    <>
      {run.reason && (
        <Notice tone={run.status === "failed" || run.status === "exhausted" ? "bad" : "warn"}>
          <Message text={run.reason} />
        </Notice>
      )}
      {run.next_step && (
        <div className="next-step">
          <h2>Next step</h2>
          <Markdown text={run.next_step} />
        </div>
      )}
    </>
  );
}

function Evidence({ run }: { run: Run }) {
  return (
    <>
      {run.summary && (
        <Section title={run.cause.kind === "question" ? "Answer" : "What it found"}>
          {run.cause.kind === "question" && <blockquote>{run.cause.question}</blockquote>}
          <Markdown text={run.summary} />
        </Section>
      )}
      {run.evidence.length > 0 && (
        <Section title="Cited evidence">
          <Lines lines={run.evidence} />
        </Section>
      )}
      {run.unverified_evidence.length > 0 && (
        <Notice tone="warn">It also cited {listed(run.unverified_evidence)}, which it was never shown.</Notice>
      )}
    </>
  );
}
