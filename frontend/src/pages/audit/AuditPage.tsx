import { useQuery } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import { useSearch } from "../../lib/search";
import { Changes } from "../../ui/Changes";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { Pager } from "../../ui/Pager";
import { Views } from "../../ui/Tabs";
import { Clock } from "../../ui/Time";
import { CallLog } from "./CallLog";

export function AuditPage() {
  const [{ view }] = useSearch();
  return (
    <Page title="Audit log" lead="What agents did outside Tares, and who changed which setting.">
      <Views views={{ "": "External calls", changes: "Changes" }} />
      {view === "changes" ? <ChangeLog /> : <CallLog />}
    </Page>
  );
}

function ChangeLog() {
  const [{ cursor }] = useSearch();
  const query = useQuery({
    queryKey: ["audit-changes", cursor],
    queryFn: () => answer(api.GET("/api/audit/changes", { params: { query: { cursor } } })),
  });
  return (
    <Loaded query={query}>
      {({ changes, next }) => (
        <>
          {changes.length === 0 && <Empty title="Nothing has been changed yet" />}
          {changes.map((set, index) => (
            <div key={index} className="stack tight">
              <div className="meta">
                <b>{set.by}</b>
                <Clock time={set.at} />
                {set.more > 0 && <span>{set.more} more changes are not listed</span>}
              </div>
              <Changes changes={set.changes} />
            </div>
          ))}
          <Pager next={next} />
        </>
      )}
    </Loaded>
  );
}
