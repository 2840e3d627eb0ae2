import { NameField } from "../../catalog/fields";
import { ItemList } from "../../catalog/ItemList";
import { ItemPage } from "../../catalog/ItemPage";
import { commas } from "../../form/codecs";
import { CodedField, TextField } from "../../form/inputs";
import { CREDENTIAL_PREFIX, SecretField } from "../../form/SecretField";
import { State } from "../../ui/Badge";
import { Section } from "../../ui/Section";

export function CredentialList() {
  return (
    <ItemList
      kind="credential"
      lead="A GitHub token that several servers and sources share, so that you rotate it in one place."
      empty="Store a token here, then choose it on an MCP server."
      describe={({ name }) => <code>{CREDENTIAL_PREFIX + name}</code>}
      columns={[
        {
          title: "Token",
          cell: ({ meta }) =>
            meta.secrets.length ? <State tone="good">Stored</State> : <State tone="warn">Missing</State>,
        },
      ]}
    />
  );
}

export function CredentialPage() {
  return (
    <ItemPage kind="credential" blank={{ name: "" }}>
      {(form) => (
        <Section title="GitHub credential">
          <NameField kind="credential" of={form.at("name")} />
          <SecretField
            of={form.at("token")}
            label="Token"
            hint="Stored as a secret, and never shown again. Enter a new one to rotate it."
          />
          <TextField of={form.at("api_url")} label="API URL" hint="Only for GitHub Enterprise." />
          <CodedField
            of={form.at("origins")}
            codec={commas}
            label="Allowed origins"
            placeholder="GitHub's own"
            hint="The token is sent nowhere else. Separate them with commas."
          />
        </Section>
      )}
    </ItemPage>
  );
}
