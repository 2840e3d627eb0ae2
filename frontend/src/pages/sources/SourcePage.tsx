import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { KINDS, newPageOf } from "../../api/catalog";
import { connectorsQuery } from "../../api/queries";
import type { Api } from "../../api/types";
import { useAddress, useStartingProject } from "../../catalog/address";
import { ItemPage } from "../../catalog/ItemPage";
import { queryOf, useSearch } from "../../lib/search";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { Section } from "../../ui/Section";
import { Views } from "../../ui/Tabs";
import { SourceEvents } from "./SourceEvents";
import { SourceFields } from "./SourceFields";
import { SourcePreview } from "./SourcePreview";

type Connector = Api["ConnectorInfo"];

export function SourcePage() {
  const query = useQuery(connectorsQuery);
  const [search] = useSearch();
  const project = useStartingProject();
  const isNew = !useAddress("source");
  const connectorOf = (name?: string): Connector | undefined =>
    query.data?.find((connector) => connector.name === name);
  const chosen = connectorOf(search.connector);

  if (isNew && !chosen) {
    return (
      <Page title="New source" parent={KINDS.source} lead="What will send the events?">
        <Loaded query={query}>
          {(connectors) => (
            <>
              <Choices title="It sends to Tares" connectors={connectors.filter(({ pushed }) => pushed)} />
              <Choices
                title="Tares fetches from it, or holds it"
                connectors={connectors.filter(({ pushed }) => !pushed)}
              />
            </>
          )}
        </Loaded>
      </Page>
    );
  }
  return (
    <ItemPage
      kind="source"
      blank={{ name: "", connector: chosen?.name ?? "webhook", projects: [project] }}
      side={(source) => {
        const connector = connectorOf(source.connector);
        return connector?.pushed && <SourcePreview source={source} sample={connector.sample ?? ""} />;
      }}
      around={(form, source) => (
        <>
          <Views views={{ "": "Events", settings: "Settings" }} />
          {search.view === "settings" ? (
            form
          ) : (
            <SourceEvents source={source} connector={connectorOf(source.connector)} />
          )}
        </>
      )}
    >
      {(form, source) => (
        <Loaded query={query}>{() => <SourceFields form={form} connector={connectorOf(source.connector)} />}</Loaded>
      )}
    </ItemPage>
  );
}

function Choices({ title, connectors }: { title: string; connectors: Connector[] }) {
  const [search] = useSearch();
  return (
    <Section title={title}>
      <div className="cards">
        {connectors.map(({ name, title, description }) => (
          <Link key={name} className="card" href={`${newPageOf("source")}?${queryOf({ ...search, connector: name })}`}>
            <b>{title}</b>
            <span className="muted">{description.replaceAll("`", "")}</span>
          </Link>
        ))}
      </div>
    </Section>
  );
}
