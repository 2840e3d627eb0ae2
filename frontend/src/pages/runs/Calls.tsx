import type { Api } from "../../api/types";
import { count, duration, words } from "../../lib/format";
import { Badge } from "../../ui/Badge";
import { Code } from "../../ui/Code";
import { Fold } from "../../ui/Fold";
import { Section } from "../../ui/Section";
import { Some } from "../../ui/Some";
import { Clock } from "../../ui/Time";
import { CallStatus, isUnderWay, Verification } from "./status";

/** More than this are folded away, so that they do not bury an action or a failure. */
const FEW_READS = 5;

function isQuietRead(call: Api["CallView"]): boolean {
  return call.read_only && call.status === "ok";
}

/** What a run touched outside Tares, and whether that worked. */
export function Calls({ run }: { run: Api["Run"] }) {
  const checked = run.steps.findLast(({ kind }) => kind === "verification");
  const reads = run.calls.filter(isQuietRead);
  const shown = reads.length > FEW_READS ? run.calls.filter((call) => !isQuietRead(call)) : run.calls;
  return (
    <Section title="Outside Tares" action={<Verification of={run.verification} />}>
      {run.calls.length === 0 ? (
        <p className="muted">
          {isUnderWay(run)
            ? "It has called no external tool so far."
            : "It called no external tool, and changed nothing."}
        </p>
      ) : (
        <ol className="panel rows">
          {shown.map((call) => (
            <Call key={call.id} call={call} />
          ))}
          {reads.length > FEW_READS && (
            <li>
              <Fold title={`${count(reads.length, "read-only call")} succeeded`}>
                <Some of={reads} first={50}>
                  {(calls) => (
                    <ol className="stack">
                      {calls.map((call) => (
                        <Call key={call.id} call={call} />
                      ))}
                    </ol>
                  )}
                </Some>
              </Fold>
            </li>
          )}
          {checked && (
            <li className="meta">
              <Clock time={checked.at} />
              {checked.text}
            </li>
          )}
        </ol>
      )}
    </Section>
  );
}

function Call({ call }: { call: Api["CallView"] }) {
  const { decision } = call;
  return (
    <li className="stack tight">
      <div className="row">
        <CallStatus status={call.status} />
        <b className="mono">{call.tool}</b>
        <span className="mono muted">{JSON.stringify(call.arguments)}</span>
        {call.read_only && <Badge>Read-only</Badge>}
        {call.took_ms != null && <span className="took">{duration(call.took_ms)}</span>}
      </div>
      {call.result && !isQuietRead(call) && <Code text={call.result} />}
      {decision && (
        <p className="muted">
          {words(decision.choice)} {decision.by && `by ${decision.by}`} at <Clock time={decision.at} />
          {decision.comment && `: “${decision.comment}”`}
        </p>
      )}
    </li>
  );
}
