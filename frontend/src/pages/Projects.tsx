import { Link } from "wouter";
import { KINDS, newPageOf, pageOf, useItems } from "../api/catalog";
import { useMay } from "../api/queries";
import { useAddress } from "../catalog/address";
import { NameField } from "../catalog/fields";
import { ItemList } from "../catalog/ItemList";
import { ItemPage } from "../catalog/ItemPage";
import { TextField } from "../form/inputs";
import { queryOf } from "../lib/search";
import { Facts } from "../ui/Facts";
import { Section } from "../ui/Section";
import { Some } from "../ui/Some";
import { RecentRuns } from "./runs/RunRows";

const MEMBERS = ["source", "trigger", "agent", "skill"] as const;

interface Member {
  kind: (typeof MEMBERS)[number];
  project: string;
}

function useMembers({ kind, project }: Member): { name: string; project?: string }[] | undefined {
  return useItems(kind).data?.filter((item) =>
    "connector" in item ? item.projects?.includes(project) : item.project === project,
  );
}

export function ProjectList() {
  return (
    <ItemList
      kind="project"
      lead="A project's agents read its sources and load its skills."
      empty="A project groups the sources, triggers, agents and skills of one system."
      describe={(project) => project.goal}
      columns={MEMBERS.map((kind) => ({
        title: KINDS[kind].title,
        is: "extra end",
        cell: ({ name }) => <Count kind={kind} project={name} />,
      }))}
    />
  );
}

function Count(member: Member) {
  return useMembers(member)?.length;
}

export function ProjectPage() {
  const project = useAddress("project")?.name;
  return (
    <ItemPage kind="project" blank={{ name: "" }} side={() => project && <RecentRuns filter={{ project }} />}>
      {(form) => (
        <>
          <Section title="Project">
            <NameField kind="project" of={form.at("name")} />
            <TextField
              of={form.at("goal")}
              label="Goal"
              rows={2}
              placeholder="Keep the shop up"
              hint="Its agents are told this."
            />
          </Section>
          {project && (
            <Section title="In this project">
              <Facts
                facts={Object.fromEntries(
                  MEMBERS.map((kind) => [KINDS[kind].title, <Members key={kind} kind={kind} project={project} />]),
                )}
              />
            </Section>
          )}
          <Section title="Advanced setup" hint="These are shared by every project.">
            <div className="cards">
              <Link className="card" href={KINDS.server.page}>
                <b>MCP servers</b>
                <span className="muted">Tools that let agents act outside Tares.</span>
              </Link>
              <Link className="card" href={KINDS.provider.page}>
                <b>Providers</b>
                <span className="muted">Where agents get their model.</span>
              </Link>
            </div>
          </Section>
        </>
      )}
    </ItemPage>
  );
}

function Members({ kind, project }: Member) {
  const add = useMay("admin") && (
    <Link href={`${newPageOf(kind)}?${queryOf({ project })}`}>Add {KINDS[kind].noun}</Link>
  );
  return (
    <div className="stack tight">
      <Some of={useMembers({ kind, project }) ?? []} first={30}>
        {(members) => (
          <div className="row">
            {members.map((item) => (
              <Link key={item.name} className="tag" href={pageOf(kind, item)}>
                {item.name}
              </Link>
            ))}
            {add}
          </div>
        )}
      </Some>
    </div>
  );
}
