import { useContext, useState } from "react";
import { Link } from "wouter";
import { newPageOf, useNames } from "../../api/catalog";
import type { Api } from "../../api/types";
import { SelectField, TextField } from "../../form/inputs";
import { CREDENTIAL_PREFIX, SecretField, SecretsContext } from "../../form/SecretField";
import type { Slot } from "../../form/slot";
import { Segments } from "../../ui/Segments";

const METHODS = { header: "Auth header", credential: "GitHub credential", oauth: "OAuth client" };

export function AuthFields({ form, server }: { form: Slot<Api["McpServer"]>; server: Api["McpServer"] }) {
  const { remove, keep } = useContext(SecretsContext);
  const credentials = useNames("credential");
  const [value, oauth] = [form.at("auth_value"), form.at("oauth")];
  const method = server.oauth ? "oauth" : value.value?.startsWith(CREDENTIAL_PREFIX) ? "credential" : "header";
  const [hadCredential] = useState(method === "credential");

  const choose = (next: keyof typeof METHODS): void => {
    oauth.set(next === "oauth" ? { token_url: "", client_id: "" } : undefined);
    value.set(next === "credential" ? CREDENTIAL_PREFIX + (credentials[0] ?? "") : undefined);
    // A blank value would keep the old one.
    const isReplaced = next === "oauth" || (next === "header" && hadCredential);
    (isReplaced ? remove : keep)?.("auth_value");
  };

  return (
    <>
      <Segments label="Method" options={METHODS} value={method} onChange={choose} />
      {method === "header" && (
        <div className="fields">
          <TextField of={form.at("auth_header")} label="Header" placeholder="Authorization" />
          <SecretField
            of={value}
            label="Header value"
            placeholder="Bearer …"
            hint="Stored as a secret, and never shown again."
          />
        </div>
      )}
      {method === "credential" &&
        (credentials.length ? (
          <SelectField
            of={value}
            label="Credential"
            options={Object.fromEntries(credentials.map((name) => [CREDENTIAL_PREFIX + name, name]))}
            hint="Rotating its token rotates it for every server that uses it."
          />
        ) : (
          <p className="muted">
            None is stored yet. <Link href={newPageOf("credential")}>Add a GitHub credential</Link> first.
          </p>
        ))}
      {method === "oauth" && (
        <>
          <TextField of={oauth.at("token_url")} label="Token URL" required />
          <div className="fields">
            <TextField of={oauth.at("client_id")} label="Client ID" required />
            <SecretField of={oauth.at("client_secret")} label="Client secret" />
          </div>
          <TextField of={oauth.at("scope")} label="Scope" />
        </>
      )}
    </>
  );
}
