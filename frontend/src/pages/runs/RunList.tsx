import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { useNames } from "../../api/catalog";
import { type RunFilter, runsQuery } from "../../api/queries";
import { useSearch } from "../../lib/search";
import { Empty } from "../../ui/Empty";
import { SelectFilter, TextFilter } from "../../ui/Filters";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { Pager } from "../../ui/Pager";
import { RunRows } from "./RunRows";
import { StartRunButton } from "./StartRun";
import { STATUSES } from "./status";

const STATUS_TITLES = Object.fromEntries(Object.entries(STATUSES).map(([status, [, title]]) => [status, title]));

export function RunList() {
  const [{ agent, project, status, outcome, entity, cursor }] = useSearch();
  const filter = { agent, project, status, outcome, entity, cursor };
  const query = useQuery(runsQuery(filter as RunFilter));
  return (
    <Page title="Runs" lead="Every investigation, newest first." actions={<StartRunButton look="primary" />}>
      <div className="toolbar">
        <TextFilter name="entity" label="Entity" />
        <SelectFilter name="agent" label="Agent" all="All agents" options={useNames("agent")} />
        <SelectFilter name="project" label="Project" all="All projects" options={useNames("project")} />
        <SelectFilter name="status" label="Status" all="Any status" options={STATUS_TITLES} />
        <SelectFilter
          name="outcome"
          label="Outcome"
          all="Any outcome"
          options={{ finding: "A finding", no_op: "Nothing to report" }}
        />
      </div>
      <Loaded query={query}>
        {({ runs, next }) => (
          <>
            {runs.length > 0 ? (
              <RunRows runs={runs} />
            ) : Object.values(filter).some(Boolean) ? (
              <Empty
                title={next ? "None among the latest runs" : "No runs match"}
                action={<Link href="/runs">Clear the filters</Link>}
              />
            ) : (
              <Empty title="No runs yet">A run starts when a trigger wakes an agent, or when you start one.</Empty>
            )}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
