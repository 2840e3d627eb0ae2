import { useQuery } from "@tanstack/react-query";
import { ifMatch } from "../../api/catalog";
import { answer, api } from "../../api/client";
import type { Api } from "../../api/types";
import { Editor } from "../../catalog/Editor";
import { commas, lines } from "../../form/codecs";
import { CodedField, TextField } from "../../form/inputs";
import { OptionalFields } from "../../form/OptionalFields";
import { SecretField } from "../../form/SecretField";
import type { Slot } from "../../form/slot";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { Section } from "../../ui/Section";

const load = () => answer(api.GET("/api/settings"));

export function GeneralPage() {
  return (
    <Page title="General" lead="What holds for the whole deployment.">
      <Loaded query={useQuery({ queryKey: ["settings"], queryFn: load, gcTime: 0 })}>
        {(settings) => (
          <Editor<Api["Settings"]>
            initial={settings}
            save={(body) => answer(api.PUT("/api/settings", { params: { header: ifMatch(body) }, body }))}
            reload={load}
          >
            {(form) => <Fields form={form} />}
          </Editor>
        )}
      </Loaded>
    </Page>
  );
}

function Fields({ form }: { form: Slot<Api["Settings"]> }) {
  const slack = form.at("slack");
  return (
    <>
      <Section title="Retention">
        <div className="fields">
          <TextField of={form.at("event_retention")} label="Keep events for" placeholder="14d" />
          <TextField of={form.at("run_retention")} label="Keep runs for" hint="And the audit log." placeholder="400d" />
        </div>
      </Section>
      <Section title="Redaction" hint="Passwords, tokens and keys are always kept from models and from runs' records.">
        <CodedField
          of={form.at("redact")}
          codec={lines}
          rows={3}
          label="More patterns"
          hint="Regular expressions, one a line."
        />
      </Section>
      <Section title="Notifications">
        <TextField
          of={form.at("console_url")}
          label="This console's URL"
          placeholder={location.origin}
          hint="For the links in notifications."
        />
        <OptionalFields
          of={slack}
          blank={{}}
          label="Use a Slack app"
          hint={`For threads and approval buttons. Its request URL is \`${location.origin}/slack/interactions\`.`}
        >
          <SecretField of={slack.at("bot_token")} label="Bot token" placeholder="xoxb-…" />
          <SecretField of={slack.at("signing_secret")} label="Signing secret" />
          <CodedField of={slack.at("approvers")} codec={commas} label="Approvers" hint="Slack user IDs, with commas." />
          <TextField of={slack.at("api_url")} label="API URL" placeholder="Slack's own" />
        </OptionalFields>
      </Section>
    </>
  );
}
