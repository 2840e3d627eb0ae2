import { useMutation } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { pageOf } from "../api/catalog";
import { answer, api, asText } from "../api/client";
import { useStartingProject } from "../catalog/address";
import { NameField, ProjectField } from "../catalog/fields";
import { ItemList } from "../catalog/ItemList";
import { ItemPage } from "../catalog/ItemPage";
import { TextField } from "../form/inputs";
import { useDraft } from "../form/slot";
import { Dialog } from "../ui/Dialog";
import { FileButton } from "../ui/FileButton";
import { Markdown } from "../ui/Markdown";
import { Failure } from "../ui/Notice";
import { Section } from "../ui/Section";

export function SkillList() {
  return (
    <ItemList
      kind="skill"
      lead="Runbooks that an agent loads when it needs them."
      empty="Write one here, or upload a SKILL.md."
      describe={(skill) => skill.description}
      columns={[{ title: "Project", cell: (skill) => skill.project }]}
      actions={
        <Dialog label="Upload SKILL.md" title="Upload a SKILL.md">
          {() => <Upload />}
        </Dialog>
      }
    />
  );
}

function Upload() {
  const [, navigate] = useLocation();
  const [query, form] = useDraft({ project: useStartingProject() });
  const upload = useMutation({
    mutationFn: (text: string) => answer(api.POST("/api/skill-files", { params: { query }, ...asText(text) })),
    onSuccess: (skill) => navigate(pageOf("skill", skill)),
  });
  return (
    <div className="stack">
      <p className="muted">
        Its front matter gives the name and the description. It replaces a skill of that name in the project.
      </p>
      <ProjectField of={form.at("project")} />
      <Failure error={upload.error} />
      <div className="row end">
        <FileButton label="Choose a file" accept=".md,text/markdown" onText={upload.mutate} />
      </div>
    </div>
  );
}

export function SkillPage() {
  return (
    <ItemPage
      kind="skill"
      blank={{ name: "", body: "", project: useStartingProject() }}
      side={({ body }) =>
        body && (
          <Section title="Preview">
            <Markdown text={body} />
          </Section>
        )
      }
    >
      {(form) => (
        <Section title="Skill">
          <div className="fields">
            <NameField kind="skill" of={form.at("name")} />
            <ProjectField of={form.at("project")} />
          </div>
          <TextField
            of={form.at("description")}
            label="When to load it"
            rows={2}
            hint="Agents see this before they load the rest."
          />
          <TextField of={form.at("body")} label="Instructions" rows={18} hint="Markdown." required />
        </Section>
      )}
    </ItemPage>
  );
}
