import { useNames } from "../../api/catalog";
import type { Api } from "../../api/types";
import { anyValue } from "../../form/codecs";
import { SelectField, TextField } from "../../form/inputs";
import { ListField } from "../../form/ListField";
import { MapField } from "../../form/MapField";
import type { Control, Slot } from "../../form/slot";
import { count, listed } from "../../lib/format";
import { Fold } from "../../ui/Fold";
import { Section } from "../../ui/Section";
import { useTools } from "./tools";

/** What the built-in triage concludes. */
const TRIAGE_VERDICTS = ["crash_loop", "failed_deploy", "slow_queries", "server_errors"];

export function Verdicts({ form, agent }: { form: Slot<Api["Agent"]>; agent: Api["Agent"] }) {
  const verdicts = agent.verdicts?.length ? agent.verdicts.flatMap(({ verdict }) => verdict || []) : TRIAGE_VERDICTS;
  const tools = useTools(agent.mcp_servers).tools.map((tool) => tool.offered_as);
  const totals = [
    count(agent.verdicts?.length ?? 0, "verdict"),
    count(agent.on_verdict?.length ?? 0, "fixed call"),
    count(agent.handoffs?.length ?? 0, "handoff"),
  ];
  return (
    <Section title="Verdicts" hint="A verdict names the kind of incident, and can decide what happens next.">
      <Fold title={listed(totals)}>
        <ListField<Api["Verdict"]>
          of={form.at("verdicts")}
          label="It chooses from"
          noun="verdict"
          blank={{ verdict: "" }}
        >
          {(verdict) => (
            <>
              <TextField of={verdict.at("verdict")} label="Verdict" required />
              <TextField of={verdict.at("when")} label="When it applies" />
            </>
          )}
        </ListField>
        <ListField<Api["FixedCall"]>
          of={form.at("on_verdict")}
          label="Fixed calls"
          hint="Made after the conclusion, under the same rules as any other call."
          noun="fixed call"
          blank={{ verdict: "", call: "" }}
        >
          {(fixed) => (
            <>
              <TextField of={fixed.at("verdict")} label="On the verdict" suggestions={verdicts} required />
              <TextField of={fixed.at("call")} label="Call" placeholder="ops__restart" suggestions={tools} required />
              <MapField of={fixed.at("arguments")} label="Arguments" noun="argument" values={anyValue} />
            </>
          )}
        </ListField>
        <ListField<Api["Handoff"]>
          of={form.at("handoffs")}
          label="Handoffs"
          hint="Wake another agent on the same entity."
          noun="handoff"
          blank={{ verdict: "", agent: "" }}
        >
          {(handoff) => (
            <>
              <TextField of={handoff.at("verdict")} label="On the verdict" suggestions={verdicts} required />
              <AgentField of={handoff.at("agent")} />
              <TextField of={handoff.at("cooldown")} label="Cooldown" placeholder="30m" />
            </>
          )}
        </ListField>
      </Fold>
    </Section>
  );
}

function AgentField({ of }: { of: Control<string> }) {
  return <SelectField of={of} label="Wake" options={useNames("agent")} placeholder="Choose an agent" required />;
}
