import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { KINDS, useNames } from "../../api/catalog";
import { serverToolsQuery } from "../../api/queries";
import type { Api } from "../../api/types";
import { anyValue } from "../../form/codecs";
import { CheckField, NumberField, SelectField, TextField } from "../../form/inputs";
import { ListField } from "../../form/ListField";
import { MapField } from "../../form/MapField";
import { OptionalFields } from "../../form/OptionalFields";
import type { Control, Slot } from "../../form/slot";
import { TagsField } from "../../form/TagsField";
import { count } from "../../lib/format";
import { Badge } from "../../ui/Badge";
import { Fold } from "../../ui/Fold";
import { Loaded } from "../../ui/Loaded";
import { Message, Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Segments } from "../../ui/Segments";
import { TestButton } from "../servers/ServerTest";
import { ToolList } from "../servers/ToolList";
import { Abilities } from "./Abilities";
import { modeOf, ruleFor, withMode } from "./rules";
import { useTools } from "./tools";

type Rule = Api["ToolRule"];

const MODES: Record<Api["Mode"], string> = { allow: "Allow", ask: "Ask", deny: "Deny" };

export function ExternalTools({ form, agent }: { form: Slot<Api["Agent"]>; agent: Api["Agent"] }) {
  const servers = agent.mcp_servers ?? [];
  const rules = form.at("tool_rules");
  const toolNames = useTools(servers).tools.map((tool) => tool.offered_as);
  return (
    <Section title="External tools" action={<Link href={KINDS.server.page}>Manage MCP servers</Link>}>
      <p className="sentence" aria-live="polite">
        <Abilities agent={agent} />
      </p>
      <TagsField of={form.at("mcp_servers")} label="MCP servers" options={useNames("server")} />
      {servers.map((server) => (
        <ServerTools key={server} server={server} rules={rules} />
      ))}
      {(servers.length > 0 || Boolean(rules.value?.length)) && (
        <>
          <Fold
            title={`Advanced: patterns, required arguments and limits (${count(rules.value?.length ?? 0, "rule")})`}
          >
            <ListField<Rule>
              of={rules}
              label="Rules"
              hint="The first rule that matches a tool decides. With no limit, the same action is sent at most 3 times an hour."
              noun="rule"
              blank={{ tool: "", mode: "ask" }}
              ordered
            >
              {(rule) => <RuleFields rule={rule} toolNames={toolNames} />}
            </ListField>
          </Fold>
          <CheckField of={form.at("dry_run")} label="Dry run" hint="Records each action without sending it." />
          <TextField of={form.at("verify_after")} label="Check for recovery after" placeholder="5m" />
        </>
      )}
    </Section>
  );
}

function ServerTools({ server, rules }: { server: string; rules: Control<Rule[]> }) {
  const all = rules.value ?? [];
  const control = (listed: Api["ListedTool"]) => {
    const tool = { ...listed, server };
    const { limit, require = {} } = ruleFor(all, tool) ?? {};
    return (
      <>
        {Object.keys(require).length > 0 && <Badge>Pins {Object.keys(require).join(", ")}</Badge>}
        {limit && <Badge>{`${limit.calls ?? "…"} per ${limit.per ?? "…"}`}</Badge>}
        <Segments
          label={tool.offered_as}
          options={MODES}
          value={modeOf(all, tool)}
          onChange={(mode) => rules.set(withMode(all, tool, mode))}
        />
      </>
    );
  };
  return (
    <Loaded query={useQuery(serverToolsQuery(server))}>
      {({ tools, error }) => (
        <>
          {(error || tools.length === 0) && (
            <Notice tone="warn" action={<TestButton name={server} />}>
              <b>{server}</b>: <Message text={error ?? "Test it to list its tools."} />
            </Notice>
          )}
          <ToolList tools={tools} nameOf={(tool) => tool.offered_as} control={control} />
        </>
      )}
    </Loaded>
  );
}

function RuleFields({ rule, toolNames }: { rule: Slot<Rule>; toolNames: string[] }) {
  const limit = rule.at("limit");
  return (
    <>
      <TextField of={rule.at("tool")} label="Tool" placeholder="ops__delete_*" suggestions={toolNames} required />
      <SelectField of={rule.at("mode")} label="Mode" options={MODES} />
      <MapField
        of={rule.at("require")}
        label="Required arguments"
        hint="`{entity}` stands for the run's entity, and `*` for anything."
        noun="argument"
        values={anyValue}
      />
      <OptionalFields of={limit} blank={{ calls: 3, per: "1h" }} label="Set a limit">
        <NumberField of={limit.at("calls")} label="Calls" required />
        <TextField of={limit.at("per")} label="Per" required />
      </OptionalFields>
    </>
  );
}
