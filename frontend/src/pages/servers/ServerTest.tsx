import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { answer, api } from "../../api/client";
import { serverToolsQuery, useMay } from "../../api/queries";
import type { Api } from "../../api/types";
import { useAddress } from "../../catalog/address";
import { TestSection } from "../../catalog/TestSection";
import { count } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Empty } from "../../ui/Empty";
import { Loaded, Loading } from "../../ui/Loaded";
import { Failure, Message, Notice } from "../../ui/Notice";
import { toast, warnOf } from "../../ui/Toasts";
import { ToolList } from "./ToolList";

type Report = Api["ServerReport"];

function testSaved(name: string): Promise<Report> {
  return answer(api.POST("/api/mcp-servers/{name}/test", { params: { path: { name } } }));
}

/** Tests a saved server, in a dialog. */
export function TestButton({ name }: { name: string }) {
  return (
    useMay("operator") && (
      <Dialog label="Test" title={`Test of ${name}`}>
        {() => <LiveTest name={name} />}
      </Dialog>
    )
  );
}

function LiveTest({ name }: { name: string }) {
  const { mutate, error, data } = useMutation({ mutationFn: testSaved });
  useEffect(() => mutate(name), [mutate, name]);
  if (error) return <Failure error={error} />;
  return <div className="stack">{data ? <Result report={data} saved={name} verb="Connected" /> : <Loading />}</div>;
}

/** Until a test, it shows the last listing. */
export function TestPanel({ server, isEdited }: { server: Api["McpServer"]; isEdited: boolean }) {
  const address = useAddress("server");
  const saved = isEdited ? undefined : address?.name;
  const test = (body: Api["McpServer"]): Promise<Report> =>
    saved ? testSaved(saved) : answer(api.POST("/api/test/mcp-server", { body }));
  const untested = saved ? <LastListing name={saved} /> : <Untested />;
  return (
    <TestSection title="Tools" draft={server} test={test}>
      {(report) => (report ? <Result report={report} saved={saved} verb="Connected" /> : untested)}
    </TestSection>
  );
}

function Untested() {
  return <Empty title="Not tested yet">Test connects and lists the server's tools. It calls none of them.</Empty>;
}

function LastListing({ name }: { name: string }) {
  return (
    <Loaded query={useQuery(serverToolsQuery(name))}>
      {(report) =>
        report.since ? <Result report={report} saved={name} verb="It answered when last tried" /> : <Untested />
      }
    </Loaded>
  );
}

function Result({ report: listed, saved, verb }: { report: Report; saved?: string; verb: string }) {
  const accepting = useMutation({
    mutationFn: (name: string) => answer(api.POST("/api/mcp-servers/{name}/accept", { params: { path: { name } } })),
    onSuccess: () => toast("Accepted"),
    onError: warnOf,
  });
  const mayAccept = useMay("admin");
  const { error, tools } = accepting.data ?? listed;
  const drifted = tools.filter((tool) => tool.drift !== "accepted");
  if (error) {
    return (
      <Notice tone="bad">
        <Message text={error} />
      </Notice>
    );
  }
  return (
    <>
      <Notice tone="good">
        {verb}: {count(tools.length, "tool")}, of which {tools.filter((tool) => !tool.read_only).length} can change
        things.
      </Notice>
      {drifted.length > 0 && (
        <Notice
          tone="info"
          action={saved && mayAccept && <Button onClick={() => accepting.mutate(saved)}>Accept</Button>}
        >
          {count(drifted.length, "tool")} new or changed since the list was accepted.
        </Notice>
      )}
      <ToolList tools={tools} nameOf={(tool) => tool.name} />
    </>
  );
}
