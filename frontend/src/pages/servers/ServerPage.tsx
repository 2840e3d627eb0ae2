import type { Api } from "../../api/types";
import { useAddress } from "../../catalog/address";
import { NameField } from "../../catalog/fields";
import { ItemPage } from "../../catalog/ItemPage";
import { line } from "../../form/codecs";
import { CheckField, TextField } from "../../form/inputs";
import { MapField } from "../../form/MapField";
import type { Control, Slot } from "../../form/slot";
import { Button } from "../../ui/Button";
import { Fold } from "../../ui/Fold";
import { Section } from "../../ui/Section";
import { AuthFields } from "./AuthFields";
import { TestPanel } from "./ServerTest";

const GITHUB_URL = "https://api.githubcopilot.com/mcp/";
const READ_ONLY = "X-MCP-Readonly";

export function ServerPage() {
  return (
    <ItemPage
      kind="server"
      blank={{ name: "", url: "" }}
      side={(server, isEdited) => <TestPanel server={server} isEdited={isEdited} />}
    >
      {(form, server) => <ServerFields form={form} server={server} />}
    </ItemPage>
  );
}

function ServerFields({ form, server }: { form: Slot<Api["McpServer"]>; server: Api["McpServer"] }) {
  const headers = form.at("headers");
  const fillInGitHub = (): void =>
    form.set({
      ...server,
      name: server.name || "github",
      url: GITHUB_URL,
      headers: { "X-MCP-Toolsets": "repos,pull_requests", [READ_ONLY]: "true" },
    });
  const { [READ_ONLY]: flag, ...others } = headers.value ?? {};
  const readOnly: Control<boolean> = {
    path: "read_only",
    value: flag === "true",
    set: (isOn) => headers.set(isOn ? { ...others, [READ_ONLY]: "true" } : others),
  };
  return (
    <>
      <Section
        title="Server"
        action={!useAddress("server") && <Button onClick={fillInGitHub}>Use the GitHub preset</Button>}
      >
        <NameField kind="server" of={form.at("name")} hint="Agents see its tools as `name__tool`." />
        <TextField
          of={form.at("url")}
          label="URL"
          placeholder="https://ops.example.com/mcp"
          hint="Its streamable-HTTP endpoint."
          required
        />
        {server.url?.startsWith(GITHUB_URL) && (
          <CheckField of={readOnly} label="Read-only" hint="GitHub then offers no tool that changes anything." />
        )}
      </Section>
      <Section title="Authentication">
        <AuthFields form={form} server={server} />
        <Fold title="Advanced: extra headers" open={Object.keys(headers.value ?? {}).length > 0}>
          <MapField
            of={headers}
            label="Extra headers"
            hint="Sent with every request. Not for secrets."
            noun="header"
            values={line}
          />
          <TextField of={form.at("timeout")} label="Time limit of a call" placeholder="1m" />
        </Fold>
      </Section>
    </>
  );
}
