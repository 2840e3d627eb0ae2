import { useMutation } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import { useMay } from "../../api/queries";
import type { Api } from "../../api/types";
import { SelectField, TextField } from "../../form/inputs";
import { useDraft } from "../../form/slot";
import { download } from "../../lib/download";
import { Button } from "../../ui/Button";
import { FileButton } from "../../ui/FileButton";
import { Columns, Page } from "../../ui/Page";
import { Section } from "../../ui/Section";
import { warnOf } from "../../ui/Toasts";
import { ImportPlan } from "./ImportPlan";

const MODES: Record<Api["ImportMode"], string> = {
  merge: "Merge: add and update, and keep the rest",
  replace: "Replace: also remove whatever it does not name",
};

export function CatalogPage() {
  const exporting = useMutation({
    mutationFn: () => answer(api.GET("/api/catalog/export", { parseAs: "text" })),
    onSuccess: (yaml) => download("tares.yaml", [yaml]),
    onError: warnOf,
  });
  return (
    <Page
      title="Import and export"
      lead="The whole catalog as one YAML file. An export holds no secret."
      actions={
        <Button busy={exporting.isPending} onClick={() => exporting.mutate()}>
          Export
        </Button>
      }
    >
      {useMay("admin") ? <Import /> : <p className="muted">Only an admin key can import.</p>}
    </Page>
  );
}

function Import() {
  const [draft, form] = useDraft<Api["Import"]>({ yaml: "", mode: "merge" });
  return (
    <Columns
      side={
        draft.yaml && (
          <Section title="What would change">
            <ImportPlan catalog={draft} onApplied={() => form.at("yaml").set("")} />
          </Section>
        )
      }
    >
      <Section
        title="Import"
        hint="All or nothing. You see the changes before they are made."
        action={<FileButton label="Choose a file" accept=".yaml,.yml,.json" onText={form.at("yaml").set} />}
      >
        <TextField of={form.at("yaml")} label="Catalog" rows={16} placeholder="Paste YAML here" />
        <SelectField of={form.at("mode")} label="Mode" options={MODES} />
      </Section>
    </Columns>
  );
}
