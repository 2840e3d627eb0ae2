import { type UseMutationResult, useMutation, useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { useNames } from "../../api/catalog";
import { answer, api } from "../../api/client";
import { useMay } from "../../api/queries";
import type { Api, Labels } from "../../api/types";
import { Form } from "../../form/Form";
import { SelectField, TextField } from "../../form/inputs";
import { useDraft } from "../../form/slot";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Failure } from "../../ui/Notice";
import { entityLabelOf, entityValuesQuery, labelsQuery } from "../explore/queries";

/** Starts a run, and goes to it. */
export function useStart(start: () => Promise<{ data?: Api["Run"] }>): UseMutationResult<Api["Run"], Error, void> {
  const [, navigate] = useLocation();
  return useMutation({ mutationFn: () => answer(start()), onSuccess: (run) => navigate(`/runs/${run.id}`) });
}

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
  const agents = useNames("agent");
  const labels = useQuery(labelsQuery({ window: "1d" })).data;
  const by = draft.label ?? entityLabelOf(labels);
  const values = useQuery(entityValuesQuery(by, { window: "1d" })).data;
  const starting = useStart(() =>
    api.POST("/api/runs", { body: { agent: draft.agent ?? "", entity: draft.value ? { [by]: draft.value } : {} } }),
  );
  return (
    <Form error={starting.error} onSubmit={starting.mutate}>
      <SelectField of={form.at("agent")} label="Agent" options={agents} placeholder="Choose an agent" required />
      <div className="fields">
        <TextField of={form.at("value")} label="Entity" suggestions={values} hint="Blank for the whole project." />
        <TextField
          of={form.at("label")}
          label="Named by the label"
          placeholder={by}
          suggestions={labels?.map(({ name }) => name)}
        />
      </div>
      <Failure error={starting.error} />
      <div className="row end">
        <Button type="submit" look="primary" busy={starting.isPending}>
          Start
        </Button>
      </div>
    </Form>
  );
}
