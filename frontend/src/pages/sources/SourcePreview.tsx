import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import type { Api } from "../../api/types";
import { TextField } from "../../form/inputs";
import { useDraft } from "../../form/slot";
import { useSettled } from "../../lib/settled";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Warnings } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Events } from "./Events";

export function SourcePreview({ source, sample }: { source: Api["Source"]; sample: string }) {
  const [draft, form] = useDraft({ body: sample });
  const [settled, body] = [useSettled(source), useSettled(draft.body) ?? ""];
  const query = useQuery({
    queryKey: ["preview-source", settled, body],
    queryFn: () =>
      answer(api.POST("/api/preview/source", { body: { source: { ...settled, name: settled.name || "new" }, body } })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <Section title="Preview" hint="What a delivery would become. Nothing is stored.">
      <TextField of={form.at("body")} label="Sample body" rows={6} />
      <Loaded query={query}>
        {({ events, warnings }) => (
          <>
            <Warnings texts={warnings} />
            {events.length ? <Events events={events} /> : <Empty title="This body gives no events" />}
          </>
        )}
      </Loaded>
    </Section>
  );
}
