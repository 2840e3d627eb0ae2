import { useQuery } from "@tanstack/react-query";
import { useNames } from "../../api/catalog";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { useSearch } from "../../lib/search";
import { Snippet } from "../../ui/Code";
import { Empty } from "../../ui/Empty";
import { SelectFilter, TextFilter } from "../../ui/Filters";
import { Lines } from "../../ui/Lines";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Columns, Page } from "../../ui/Page";
import { Views } from "../../ui/Tabs";
import { StartRunButton } from "../runs/StartRun";
import { Chart } from "./Chart";
import { entityLabelOf, entityValuesQuery, histogramQuery, labelsQuery, readQuery, type Scope } from "./queries";
import { Stats } from "./Stats";
import { Suspects } from "./Suspects";
import { DEFAULT_WINDOW, useWindow, WindowControls } from "./Window";

export function ExplorePage() {
  const [search] = useSearch();
  const { project, until, value, contains, window = DEFAULT_WINDOW } = search;
  const scope: Scope = { project, window, until };
  const labels = useQuery(labelsQuery(scope)).data;
  const names = labels?.map(({ name }) => name) ?? [];
  const usual = entityLabelOf(labels);
  const label = search.label ?? usual;
  const selector = value ? { [label]: value } : {};
  const args = { ...scope, selector, contains };
  const reading = useQuery(readQuery(args));
  const histogram = useQuery(histogramQuery(args));
  const { zoom } = useWindow();

  return (
    <Page title="Explore" lead="One timeline across your sources." actions={<StartRunButton entity={selector} />}>
      <div className="toolbar">
        <SelectFilter name="label" label="Entity label" all={usual} options={names.filter((name) => name !== usual)} />
        <TextFilter
          name="value"
          label={`Any ${label}`}
          suggestions={useQuery(entityValuesQuery(label, scope)).data ?? []}
        />
        <TextFilter name="contains" label="Text contains" />
        <SelectFilter name="project" label="Project" all="All projects" options={useNames("project")} />
        <WindowControls />
      </div>
      {histogram.data && (
        <Chart
          buckets={histogram.data}
          readAt={histogram.dataUpdatedAt || Date.now()}
          changes={reading.data?.lines.filter((line) => line.kind === "change") ?? []}
          onZoom={zoom}
        />
      )}
      <Columns
        side={
          <>
            <div className="suspects">
              <Suspects scope={scope} label={label} />
            </div>
            <Stats scope={scope} label={label} selector={selector} labels={names} />
          </>
        }
      >
        <div className="stack" aria-busy={reading.isPlaceholderData}>
          <Views views={{ "": "Timeline", agent: "What an agent gets" }} />
          <Loaded query={reading}>
            {(answer) => (search.view === "agent" ? <Snippet text={answer.payload} /> : <Timeline answer={answer} />)}
          </Loaded>
        </div>
      </Columns>
    </Page>
  );
}

function Timeline({ answer }: { answer: Api["ReadAnswer"] }) {
  return (
    <>
      {!answer.complete && (
        <Notice tone="warn">Time ran out before the whole window was read. Choose a shorter one.</Notice>
      )}
      {answer.lines.length === 0 ? (
        <Empty title="No events in this window">Widen the window, or clear a filter.</Empty>
      ) : (
        <>
          <p className="muted">
            {count(answer.count, "event")}, oldest first. Repeats share a line, and on a busy timeline the least telling
            lines are left out.
          </p>
          <Lines lines={answer.lines} />
        </>
      )}
    </>
  );
}
