import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { Badge, State, type Tone } from "../../ui/Badge";

type Looks<K extends string> = Record<K, [Tone, string]>;

export const STATUSES: Looks<Api["Status"]> = {
  queued: ["plain", "Queued"],
  running: ["info", "Running"],
  waiting: ["warn", "Waiting"],
  ok: ["good", "Done"],
  failed: ["bad", "Failed"],
  exhausted: ["bad", "Out of rounds"],
  capped: ["warn", "Capped"],
  cancelled: ["plain", "Cancelled"],
};

const CALLS: Looks<Api["CallStatus"]> = {
  ok: ["good", "Succeeded"],
  error: ["bad", "Failed"],
  unknown: ["bad", "Outcome unknown"],
  pending: ["warn", "Pending"],
  denied: ["plain", "Denied"],
  dry_run: ["info", "Dry run"],
};

const VERIFICATIONS: Looks<Api["Verification"]> = {
  pending: ["plain", "Recovery not checked yet"],
  recovered: ["good", "Recovered"],
  still_firing: ["bad", "Still firing"],
};

export function isUnderWay({ status }: Api["RunSummary"]): boolean {
  return status === "queued" || status === "running" || status === "waiting";
}

export function RunStatus({ status }: { status: Api["Status"] }) {
  return <State tone={STATUSES[status][0]}>{STATUSES[status][1]}</State>;
}

export function CallStatus({ status }: { status: Api["CallStatus"] }) {
  return <Badge tone={CALLS[status][0]}>{CALLS[status][1]}</Badge>;
}

export function Verification({ of }: { of?: Api["Verification"] | null }) {
  return of && <Badge tone={VERIFICATIONS[of][0]}>{VERIFICATIONS[of][1]}</Badge>;
}

/** What a run did outside Tares, in brief. */
export function Effects({ run }: { run: Api["RunSummary"] }) {
  return (
    <>
      {run.actions > run.actions_failed && (
        <Badge tone="info">{count(run.actions - run.actions_failed, "action")}</Badge>
      )}
      {run.actions_failed > 0 && <Badge tone="bad">{count(run.actions_failed, "failed action")}</Badge>}
      {run.servers_skipped > 0 && <Badge tone="warn">{count(run.servers_skipped, "server")} skipped</Badge>}
      {run.verification !== "pending" && <Verification of={run.verification} />}
    </>
  );
}

export function titleOf(run: Api["RunSummary"]): string {
  if (run.headline) return run.headline;
  if (run.cause.kind === "question") return run.cause.question;
  if (run.status === "waiting") return "Waiting to make a call";
  return isUnderWay(run) ? "Investigating…" : "Ended without a conclusion";
}
