import { memo } from "react";
import type { Api } from "../../api/types";
import { duration } from "../../lib/format";
import { pretty } from "../../lib/json";
import { State } from "../../ui/Badge";
import { Code } from "../../ui/Code";
import { Section } from "../../ui/Section";
import { Clock } from "../../ui/Time";
import { CallStatus, isUnderWay } from "./status";

const TITLES: Record<Api["StepKind"], string> = {
  opening: "Briefed",
  model: "Model turn",
  nudge: "Asked to conclude",
  approval: "Asked for approval of",
  intent: "Sent",
  tool: "Result of",
  conclusion: "Concluded",
  end: "Ended",
  verification: "Checked recovery",
};

export function Steps({ run }: { run: Api["Run"] }) {
  return (
    <Section title="Steps">
      <ol className="panel rows steps">
        {run.steps.map((step, index) => (
          <Step key={index} step={step} />
        ))}
        {isUnderWay(run) && (
          <li>
            <State tone={run.status === "waiting" ? "warn" : "info"}>
              {run.status === "waiting" ? "Waiting…" : "Working…"}
            </State>
          </li>
        )}
      </ol>
    </Section>
  );
}

const Step = memo(function Step({ step }: { step: Api["StepView"] }) {
  const isCall = step.kind !== "conclusion" && step.tool;
  return (
    <li>
      <details>
        <summary>
          <Clock time={step.at} />
          <b>
            {TITLES[step.kind]} {isCall && <code>{step.tool}</code>}
          </b>
          {step.status && step.status !== "ok" && <CallStatus status={step.status} />}
          <span className="gist">
            {isCall && step.kind !== "tool" ? JSON.stringify(step.arguments) : step.text.slice(0, 200)}
          </span>
          <span className="took">{duration(step.took_ms)}</span>
        </summary>
        <div className="stack tight">
          {step.arguments != null && <Code text={pretty(step.arguments)} />}
          {step.text ? (
            <Code text={step.text} />
          ) : (
            step.arguments == null && <p className="muted">This step has no text.</p>
          )}
        </div>
      </details>
    </li>
  );
});
