import { answer, api } from "../../api/client";
import type { Api } from "../../api/types";
import { useAddress } from "../../catalog/address";
import { NameField } from "../../catalog/fields";
import { ItemList } from "../../catalog/ItemList";
import { ItemPage } from "../../catalog/ItemPage";
import { TestSection } from "../../catalog/TestSection";
import { CheckField, NumberField, SelectField, TextField } from "../../form/inputs";
import { OptionalFields } from "../../form/OptionalFields";
import { SecretField } from "../../form/SecretField";
import { duration } from "../../lib/format";
import { Badge } from "../../ui/Badge";
import { Message, Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";

const WIRES: Record<Api["Wire"], string> = {
  anthropic: "Anthropic",
  openai: "OpenAI-compatible chat (Ollama, vLLM…)",
  openai_responses: "OpenAI Responses",
  bedrock: "Amazon Bedrock",
};

export function ProviderList() {
  return (
    <ItemList
      kind="provider"
      lead="Where agents get their model."
      empty="Without one, agents use a key from Tares' environment if there is one, and the built-in triage otherwise."
      describe={(provider) => WIRES[provider.kind]}
      columns={[
        { title: "Model", is: "extra", cell: (provider) => provider.model },
        { title: "Default", is: "end", cell: (provider) => provider.default && <Badge tone="good">Default</Badge> },
      ]}
    />
  );
}

export function ProviderPage() {
  return (
    <ItemPage
      kind="provider"
      blank={{ name: "", kind: "anthropic" }}
      side={(provider, isEdited) => <Test provider={provider} isEdited={isEdited} />}
    >
      {(form, { kind }) => (
        <Section title="Provider">
          <div className="fields">
            <NameField kind="provider" of={form.at("name")} />
            <SelectField of={form.at("kind")} label="Kind" options={WIRES} />
          </div>
          <TextField of={form.at("model")} label="Model" placeholder="The usual one for this kind" />
          <SecretField
            of={form.at("api_key")}
            label="API key"
            hint={
              kind === "bedrock"
                ? "Blank to use the deployment's AWS credentials."
                : "Stored as a secret, and never shown again."
            }
          />
          {kind === "bedrock" && <TextField of={form.at("region")} label="Region" placeholder="The deployment's own" />}
          <TextField of={form.at("base_url")} label="Base URL" placeholder="The vendor's own" />
          <CheckField of={form.at("default")} label="Default" hint="Used by agents that name no provider." />
          <OptionalFields
            of={form.at("price")}
            blank={{ input: 0, output: 0 }}
            label="Set a price"
            hint="In dollars per million tokens, for a model whose price Tares does not know."
          >
            <NumberField of={form.at("price").at("input")} label="Input" required />
            <NumberField of={form.at("price").at("output")} label="Output" required />
            <NumberField of={form.at("price").at("cache_read")} label="Cache read" placeholder="As input" />
          </OptionalFields>
        </Section>
      )}
    </ItemPage>
  );
}

function Test({ provider, isEdited }: { provider: Api["Provider"]; isEdited: boolean }) {
  const saved = useAddress("provider");
  const test = (body: Api["Provider"]) =>
    answer(
      saved && !isEdited
        ? api.POST("/api/providers/{name}/test", { params: { path: saved } })
        : api.POST("/api/test/provider", { body }),
    );
  return (
    <TestSection title="Connection" hint="Asks the model for one short turn." draft={provider} test={test}>
      {(report) =>
        report && (
          <Notice tone={report.ok ? "good" : "bad"}>
            <Message text={report.error ?? `\`${report.model}\` answered in ${duration(report.took_ms)}.`} />
          </Notice>
        )
      }
    </TestSection>
  );
}
