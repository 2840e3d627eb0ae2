import { Link } from "wouter";
import { pageOf } from "../../api/catalog";
import type { Api } from "../../api/types";
import { dollars, duration, number } from "../../lib/format";
import { queryOf } from "../../lib/search";
import { Facts } from "../../ui/Facts";
import { Labels } from "../../ui/Labels";
import { Message, Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Clock } from "../../ui/Time";
import { endingAt } from "../explore/Window";
import { Notifications } from "./Notifications";

const MINUTE = 60_000;

/** From before the run to after its end, which an approval can put off for an hour. */
function timelineOf({ entity, created_at, ended_at }: Api["Run"]): string {
  const [label, value] = Object.entries(entity)[0] ?? [];
  const from = Date.parse(created_at) - 20 * MINUTE;
  const to = (ended_at ? Date.parse(ended_at) : Date.now()) + 10 * MINUTE;
  return `/explore?${queryOf({ label, value, window: `${Math.round((to - from) / MINUTE)}m`, until: endingAt(to) })}`;
}

export function RunFacts({ run }: { run: Api["Run"] }) {
  const { usage, cause } = run;
  const tokens = (amount: number): string | false => amount > 0 && number(amount);
  return (
    <>
      <Section title="Details" action={<Link href={timelineOf(run)}>Open the timeline</Link>}>
        <Facts
          facts={{
            Entity: Object.keys(run.entity).length > 0 && <Labels labels={run.entity} />,
            Agent: cause.kind !== "question" && <Link href={pageOf("agent", { name: run.agent })}>{run.agent}</Link>,
            Project: run.projects.join(", "),
            "Started by": <Cause cause={cause} />,
            Started: <Clock time={run.created_at} />,
            Took: run.ended_at && duration(Date.parse(run.ended_at) - Date.parse(run.created_at)),
            Model: run.model ? `${run.model} (${run.provider})` : run.provider && "None: built-in triage",
            "Skills loaded": run.skills.join(", ") || "None",
            Rounds: usage.rounds > 0 && usage.rounds,
            "Tokens in": tokens(usage.input_tokens),
            "Tokens out": tokens(usage.output_tokens),
            "Cache read": tokens(usage.cache_read_tokens),
            "Cache written": tokens(usage.cache_write_tokens),
            Cost: run.model && (usage.cost_usd == null ? "Price not known" : dollars(usage.cost_usd)),
          }}
        />
      </Section>
      <Notifications notifications={run.notifications} />
      <LeftOut title="Servers skipped" items={run.skipped_servers} />
      <LeftOut title="Tools withheld" items={run.withheld_tools} />
    </>
  );
}

function Cause({ cause }: { cause: Api["Cause"] }) {
  switch (cause.kind) {
    case "trigger":
      return (
        <>
          <Link href={pageOf("trigger", { name: cause.trigger })}>{cause.trigger}</Link>
          <div className="muted">{cause.why}</div>
        </>
      );
    case "manual":
      return `${cause.by}, by hand`;
    case "handoff":
      return (
        <>
          <Link href={`/runs/${cause.run}`}>A run of {cause.agent}</Link>, on the verdict {cause.verdict}
        </>
      );
    case "question":
      return (
        <>
          {cause.by}, asking “{cause.question}”{" "}
          {cause.run && <Link href={`/runs/${cause.run}`}>about an earlier run</Link>}
        </>
      );
  }
}

function LeftOut({ title, items }: { title: string; items: Api["Skipped"][] }) {
  return (
    items.length > 0 && (
      <Section title={title}>
        {items.map(({ name, reason }) => (
          <Notice key={name} tone="warn">
            <b>{name}</b>: <Message text={reason} />
          </Notice>
        ))}
      </Section>
    )
  );
}
