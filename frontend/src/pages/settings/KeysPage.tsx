import { useMutation, useQuery } from "@tanstack/react-query";
import { useNames } from "../../api/catalog";
import { answer, api } from "../../api/client";
import type { Api } from "../../api/types";
import { ActionForm } from "../../form/ActionForm";
import { SelectField, TextField } from "../../form/inputs";
import { useDraft } from "../../form/slot";
import { Snippet } from "../../ui/Code";
import { Confirm } from "../../ui/Confirm";
import { Dialog } from "../../ui/Dialog";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { type Column, Table } from "../../ui/Table";
import { Ago } from "../../ui/Time";

const ROLES: Record<Api["Role"], string> = {
  read: "Read: sees everything",
  operator: "Operator: also runs and approves",
  admin: "Admin: also changes settings",
  ingest: "Ingest: only sends events",
};

const COLUMNS: Column<Api["ApiKey"]>[] = [
  { title: "Name", is: "main", cell: (key) => <b>{key.name}</b> },
  { title: "Role", cell: (key) => key.role },
  { title: "Project", is: "extra", cell: (key) => key.project ?? "All" },
  {
    title: "Created",
    is: "extra",
    cell: (key) => (
      <>
        <Ago time={key.created_at} /> by {key.created_by}
      </>
    ),
  },
  {
    title: "Revoke",
    is: "end",
    cell: ({ name }) => (
      <Confirm
        key={name}
        verb="Revoke"
        title={`Revoke the key ${name}?`}
        act={() => api.DELETE("/api/keys/{name}", { params: { path: { name } } })}
      >
        Whoever or whatever uses it is refused from then on.
      </Confirm>
    ),
  },
];

export function KeysPage() {
  const query = useQuery({ queryKey: ["keys"], queryFn: () => answer(api.GET("/api/keys")) });
  return (
    <Page
      title="Keys"
      lead="Give each person and each sender a key of their own, so that the record says who did what."
      actions={
        <Dialog label="Create a key" title="Create a key" look="primary">
          {() => <NewKey />}
        </Dialog>
      }
    >
      <Loaded query={query}>
        {(keys) =>
          keys.length ? (
            <Table rows={keys} columns={COLUMNS} />
          ) : (
            <Empty title="No named keys yet">Only the first admin key can get in.</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function NewKey() {
  const [body, form] = useDraft<Api["NewKey"]>({ name: "", role: "operator" });
  const projects = useNames("project");
  const creating = useMutation({
    mutationFn: () => answer(api.POST("/api/keys", { body })),
    gcTime: 0,
  });
  const { data } = creating;
  if (data?.key) {
    return (
      <div className="stack">
        <Notice tone="warn">Copy it now. It is not shown again.</Notice>
        <Snippet text={data.key} />
        {data.role !== "ingest" && <Snippet text={`${location.origin}/#key=${data.key}`} />}
      </div>
    );
  }
  return (
    <ActionForm verb="Create" action={creating}>
      <TextField of={form.at("name")} label="Name" required />
      <SelectField of={form.at("role")} label="Role" options={ROLES} />
      <SelectField of={form.at("project")} label="Project" options={projects} placeholder="All projects" />
    </ActionForm>
  );
}
