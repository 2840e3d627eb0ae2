import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { useNames } from "../../api/catalog";
import { answer, api } from "../../api/client";
import type { Api } from "../../api/types";
import { download } from "../../lib/download";
import { type Search, useSearch } from "../../lib/search";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/Empty";
import { DayFilter, SelectFilter, TextFilter } from "../../ui/Filters";
import { entityName } from "../../ui/Labels";
import { Loaded } from "../../ui/Loaded";
import { Pager } from "../../ui/Pager";
import { type Column, Table } from "../../ui/Table";
import { Clock } from "../../ui/Time";
import { warnOf } from "../../ui/Toasts";
import { CallStatus } from "../runs/status";

const COLUMNS: Column<Api["AuditedCall"]>[] = [
  { title: "Time", cell: (call) => <Clock time={call.at} /> },
  {
    title: "Call",
    is: "main",
    cell: (call) => (
      <>
        <Link className="row-link mono" href={`/runs/${call.run}`}>
          {call.tool}
        </Link>
        <div className="mono muted clamp">{JSON.stringify(call.arguments)}</div>
      </>
    ),
  },
  { title: "Entity", is: "extra", cell: (call) => entityName(call.entity) },
  { title: "Agent", is: "extra", cell: (call) => call.agent },
  { title: "Decided by", is: "extra", cell: (call) => call.decided_by },
  { title: "Result", cell: (call) => <CallStatus status={call.status} /> },
];

/** The API gives a long log in parts, each with the header line. */
async function exportCalls(filter: Search): Promise<void> {
  const parts: string[] = [];
  let cursor: string | undefined;
  do {
    const { data = "", response } = await api.GET("/api/audit/calls.csv", {
      params: { query: { ...filter, cursor } },
      parseAs: "text",
    });
    parts.push(parts.length ? data.slice(data.indexOf("\n") + 1) : data);
    cursor = response.headers.get("x-tares-next") ?? undefined;
  } while (cursor);
  download("tares-calls.csv", parts);
}

export function CallLog() {
  const [{ agent, server, entity, from, to, cursor }] = useSearch();
  const local = (day: string | undefined, time: string): string | undefined =>
    day && new Date(`${day}T${time}`).toJSON();
  const filter = { agent, server, entity, since: local(from, "00:00"), until: local(to, "23:59:59.999") };
  const query = useQuery({
    queryKey: ["audit-calls", filter, cursor],
    queryFn: () => answer(api.GET("/api/audit/calls", { params: { query: { ...filter, cursor } } })),
  });
  const exporting = useMutation({ mutationFn: exportCalls, onError: warnOf });
  return (
    <>
      <div className="toolbar">
        <TextFilter name="entity" label="Entity" />
        <SelectFilter name="agent" label="Agent" all="All agents" options={useNames("agent")} />
        <SelectFilter name="server" label="Server" all="All servers" options={useNames("server")} />
        <DayFilter name="from" label="From" />
        <DayFilter name="to" label="To" />
        <Button busy={exporting.isPending} onClick={() => exporting.mutate(filter)}>
          Export CSV
        </Button>
      </div>
      <Loaded query={query}>
        {({ calls, next }) => (
          <>
            {calls.length ? (
              <Table rows={calls} columns={COLUMNS} />
            ) : (
              <Empty title="No calls to show">
                Every call that an agent asks for is recorded here, whether or not it was sent.
              </Empty>
            )}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </>
  );
}
