import type { ReactNode } from "react";
import { Link } from "wouter";
import { KINDS, newPageOf, pageOf } from "../../api/catalog";
import { useMay } from "../../api/queries";
import type { Api } from "../../api/types";
import { Icon } from "../../ui/Icon";
import { Section } from "../../ui/Section";
import { StartRunButton } from "../runs/StartRun";

interface Step {
  title: string;
  why: string;
  isDone: boolean;
  action: ReactNode;
}

/** Leads a new install to its first finding. */
export function FirstSteps({ overview: { sources, agents } }: { overview: Api["Overview"] }) {
  const isAdmin = useMay("admin");
  const go = (href: string, title: string): ReactNode =>
    isAdmin && (
      <Link className="button primary" href={href}>
        {title}
      </Link>
    );
  const steps: Step[] = [
    {
      title: "Add a source",
      why: "Logs, metrics, deploys and alerts land on one timeline per service.",
      isDone: sources.length > 0,
      action: go(newPageOf("source"), "Add a source"),
    },
    {
      title: "Send it events",
      why: "Each source has a snippet to paste into its sender.",
      isDone: sources.some((source) => source.last_event_at),
      action: sources[0] && go(pageOf("source", sources[0]), "Get the snippet"),
    },
    {
      title: "Add an agent",
      why: "Pick a starter or write your own. It needs no model key, and only reads until you give it tools.",
      isDone: agents > 0,
      action: go(KINDS.agent.page, "Add an agent"),
    },
    {
      title: "Run it",
      why: "Start the first run by hand. After that, a trigger wakes it.",
      isDone: false,
      action: <StartRunButton look="primary" />,
    },
  ];
  const current = steps.find((step) => !step.isDone);
  return (
    <Section title="Get to a first finding">
      <ol className="panel rows">
        {steps.map((step, index) => (
          <li
            key={step.title}
            className="first-step"
            data-done={step.isDone}
            aria-current={step === current ? "step" : undefined}
          >
            <span role="img" aria-label={step.isDone ? "Done" : "To do"}>
              {step.isDone ? <Icon name="check" /> : index + 1}
            </span>
            <div>
              <b>{step.title}</b>
              <p className="muted">{step.why}</p>
            </div>
            {step === current && step.action}
          </li>
        ))}
      </ol>
    </Section>
  );
}
