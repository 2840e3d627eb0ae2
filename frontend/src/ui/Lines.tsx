import type { Api } from "../api/types";
import { number } from "../lib/format";
import { Badge, type Tone } from "./Badge";
import { Labels } from "./Labels";
import { Clock } from "./Time";

const TONES: Record<Api["Kind"], Tone> = {
  log: "plain",
  metric: "plain",
  note: "plain",
  alert: "warn",
  change: "info",
  finding: "good",
};

export function KindBadge({ kind, isError }: { kind: Api["Kind"]; isError?: boolean }) {
  return isError && kind === "log" ? <Badge tone="bad">error</Badge> : <Badge tone={TONES[kind]}>{kind}</Badge>;
}

/** A timeline. Each line stands for all the events of one pattern. */
export function Lines({ lines }: { lines: Api["Line"][] }) {
  return (
    <ol className="panel rows">
      {lines.map((line, index) => (
        <li key={index} className="line">
          <Clock time={line.first} />
          <KindBadge kind={line.kind} isError={line.error} />
          <div>
            <div className="mono">{line.text}</div>
            <div className="meta">
              {line.count > 1 && (
                <span>
                  <b>{number(line.count)} times</b> until <Clock time={line.last} />
                </span>
              )}
              {line.trend !== "steady" && <b className="trend">{line.trend}</b>}
              <span>{line.source}</span>
              <Labels labels={line.labels} />
            </div>
          </div>
        </li>
      ))}
    </ol>
  );
}
