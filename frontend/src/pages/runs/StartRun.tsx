import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { KINDS, useItems } from "../../api/catalog";
import { api } from "../../api/client";
import { useMay } from "../../api/queries";
import type { Labels } from "../../api/types";
import { ActionForm } from "../../form/ActionForm";
import { SelectField, TextField } from "../../form/inputs";
import { useDraft } from "../../form/slot";
import { Dialog } from "../../ui/Dialog";
import { Empty } from "../../ui/Empty";
import { entityLabelOf, entityValuesQuery, labelsQuery } from "../explore/queries";
import { useStart } from "./start";

interface Props {
  agent?: string;
  entity?: Labels;
  look?: "primary";
}

export function StartRunButton({ look, ...given }: Props) {
  return (
    useMay("operator") && (
      <Dialog label="Start a run" title="Start a run" look={look}>
        {() => <StartRun {...given} />}
      </Dialog>
    )
  );
}

function StartRun({ agent, entity = {} }: Props) {
  const [label, value] = Object.entries(entity)[0] ?? [];
  const [draft, form] = useDraft({ agent, label, value });
  const agents = useItems("agent").data?.map(({ name }) => name);
  const chosen = draft.agent ?? (agents?.length === 1 ? agents[0] : undefined);
  const labels = useQuery(labelsQuery({ window: "1d" })).data;
  const by = draft.label ?? entityLabelOf(labels);
  const values = useQuery(entityValuesQuery(by, { window: "1d" })).data;
  const starting = useStart(() =>
    api.POST("/api/runs", { body: { agent: chosen ?? "", entity: draft.value ? { [by]: draft.value } : {} } }),
  );
  if (agents?.length === 0)
    return <Empty title="No agents yet" action={<Link href={KINDS.agent.page}>Add one first</Link>} />;
  return (
    <ActionForm verb="Start" action={starting}>
      <SelectField
        of={{ ...form.at("agent"), value: chosen }}
        label="Agent"
        options={agents ?? []}
        placeholder="Choose an agent"
        required
      />
      <div className="fields">
        <TextField of={form.at("value")} label="Entity" suggestions={values} hint="Blank for the whole project." />
        <TextField
          of={form.at("label")}
          label="Named by the label"
          placeholder={by}
          suggestions={labels?.map(({ name }) => name)}
        />
      </div>
    </ActionForm>
  );
}
