import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { answer, api, asText } from "../../api/client";
import { LIVE } from "../../api/polling";
import { sourceHealthQuery, useMay } from "../../api/queries";
import type { Api } from "../../api/types";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Message, Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Ago } from "../../ui/Time";
import { warnOf } from "../../ui/Toasts";
import { KeyedSnippets } from "../settings/KeyedSnippets";
import { Events } from "./Events";
import { SourceState } from "./SourceState";

export function SourceEvents({
  source: { name },
  connector,
}: {
  source: Api["Source"];
  connector?: Api["ConnectorInfo"];
}) {
  const health = useQuery(sourceHealthQuery).data?.find((source) => source.name === name);
  const problem = health?.poll_error ?? health?.warning;
  // New events would move the one that is being read.
  const [isReading, setReading] = useState(false);
  const query = useQuery({
    queryKey: ["events", name],
    queryFn: () => answer(api.GET("/api/sources/{name}/events", { params: { path: { name } } })),
    refetchInterval: LIVE,
    enabled: !isReading,
  });
  const url = `${location.origin}/ingest/${name}`;
  return (
    <div className="stack loose">
      {problem && (
        <Notice tone={health?.poll_error ? "bad" : "warn"}>
          <Message text={problem.message} /> (<Ago time={problem.at} />)
        </Notice>
      )}
      {connector?.pushed && (
        <KeyedSnippets
          title={`Set up ${connector.title}`}
          purpose={name}
          keyRole="ingest"
          snippets={{ "": connector.snippet.replaceAll("{url}", url) }}
        />
      )}
      <Section title="Latest events" action={<SourceState health={health} />}>
        <Loaded query={query}>
          {(events) =>
            events.length ? (
              <Events events={events} onReading={setReading} />
            ) : (
              <Empty
                title="Nothing has arrived yet"
                action={connector?.sample && <SendSample name={name} sample={connector.sample} />}
              >
                Events appear here as they come.
              </Empty>
            )
          }
        </Loaded>
      </Section>
    </div>
  );
}

function SendSample({ name, sample }: { name: string; sample: string }) {
  const sending = useMutation({
    mutationFn: () => api.POST("/ingest/{source}", { params: { path: { source: name } }, ...asText(sample) }),
    onError: warnOf,
  });
  return (
    useMay("admin") && (
      <Button busy={sending.isPending} onClick={() => sending.mutate()}>
        Send a sample event
      </Button>
    )
  );
}
