import { useNames } from "../../api/catalog";
import type { Api } from "../../api/types";
import { useAddress, useStartingProject } from "../../catalog/address";
import { NameField, ProjectField } from "../../catalog/fields";
import { ItemPage } from "../../catalog/ItemPage";
import { CheckField, NumberField, SelectField, TextField } from "../../form/inputs";
import { SecretField } from "../../form/SecretField";
import type { Slot } from "../../form/slot";
import { Section } from "../../ui/Section";
import { RecentRuns } from "../runs/RunRows";
import { StartRunButton } from "../runs/StartRun";
import { ExternalTools } from "./ExternalTools";
import { Verdicts } from "./Verdicts";

type Form = { form: Slot<Api["Agent"]> };

const BUILT_IN = {
  triage: "Built-in triage (no model)",
  anthropic: "Anthropic, with the environment's key",
  openai: "OpenAI, with the environment's key",
  bedrock: "Bedrock, with the AWS credentials",
};

export function AgentPage() {
  const saved = useAddress("agent");
  return (
    <ItemPage
      kind="agent"
      blank={{ name: "", project: useStartingProject(), enabled: true }}
      actions={({ name }) => <StartRunButton agent={name} />}
      side={() => saved && <RecentRuns filter={{ agent: saved.name }} />}
    >
      {(form, agent) => (
        <>
          <Basics form={form} />
          <ExternalTools form={form} agent={agent} />
          <Verdicts form={form} agent={agent} />
          <Model form={form} />
          <Notifications form={form} />
        </>
      )}
    </ItemPage>
  );
}

function Basics({ form }: Form) {
  return (
    <Section title="Agent">
      <div className="fields">
        <NameField kind="agent" of={form.at("name")} />
        <ProjectField of={form.at("project")} />
        <SelectField of={form.at("trigger")} label="Trigger" options={useNames("trigger")} placeholder="None" />
      </div>
      <TextField
        of={form.at("prompt")}
        label="Prompt"
        rows={5}
        placeholder="What to look for, and what a good finding says."
      />
      <CheckField
        of={form.at("enabled")}
        label="Switched on"
        hint="Switched off, nothing wakes it and it calls no external tool, even in a run under way."
      />
    </Section>
  );
}

function Model({ form }: Form) {
  const providers = { ...BUILT_IN, ...Object.fromEntries(useNames("provider").map((name) => [name, name])) };
  return (
    <Section title="Model and limits">
      <div className="fields">
        <SelectField of={form.at("provider")} label="Provider" options={providers} placeholder="The default" />
        <TextField of={form.at("model")} label="Model" placeholder="The provider's" />
      </div>
      <div className="fields">
        <NumberField
          of={form.at("max_rounds")}
          label="Rounds per run"
          placeholder={form.value?.mcp_servers?.length ? "12" : "6"}
        />
        <NumberField of={form.at("daily_cap")} label="Runs per day" placeholder="50" />
        <NumberField of={form.at("budget_usd")} label="Dollars per day" placeholder="No limit" />
      </div>
    </Section>
  );
}

function Notifications({ form }: Form) {
  return (
    <Section title="Notifications" hint="Where findings, approvals and failures go.">
      <div className="fields">
        <TextField
          of={form.at("slack_channel")}
          label="Slack channel"
          placeholder="#incidents"
          hint="Needs the Slack app, under Settings → General."
        />
        <SecretField
          of={form.at("slack_webhook")}
          label="Slack incoming webhook"
          hint="Needs no app, but has no threads or buttons."
        />
      </div>
      <div className="fields">
        <TextField of={form.at("webhook_url")} label="Webhook URL" />
        <SecretField of={form.at("webhook_token")} label="Webhook signing secret" />
      </div>
    </Section>
  );
}
