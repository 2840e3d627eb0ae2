import { useNames } from "../../api/catalog";
import { api } from "../../api/client";
import { useMay } from "../../api/queries";
import type { Api } from "../../api/types";
import { ActionForm } from "../../form/ActionForm";
import { SelectField, TextField } from "../../form/inputs";
import { useDraft } from "../../form/slot";
import { Dialog } from "../../ui/Dialog";
import { useStart } from "./start";

/** With `run`, the question follows that run up. */
export function AskButton({ run }: { run?: string }) {
  return (
    useMay("operator") && (
      <Dialog label={run ? "Follow up" : "Ask"} title={run ? "Ask about this run" : "Ask a question"}>
        {(close) => <Ask run={run} close={close} />}
      </Dialog>
    )
  );
}

function Ask({ run, close }: { run?: string; close(): void }) {
  const [body, form] = useDraft<Api["Question"]>({ question: "", run });
  const projects = useNames("project");
  const asking = useStart(() => api.POST("/api/ask", { body }), close);
  return (
    <ActionForm verb="Ask" action={asking}>
      <TextField
        of={form.at("question")}
        label="Question"
        placeholder={run ? "Did anything else change around then?" : "Why is checkout slow?"}
        hint="It is answered in a run that only reads."
        rows={3}
        required
      />
      {!run && projects.length > 1 && (
        <SelectField of={form.at("project")} label="Project" options={projects} placeholder="All projects" />
      )}
    </ActionForm>
  );
}
