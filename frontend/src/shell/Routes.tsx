import type { ComponentType } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { KINDS, type Kind, newPageOf } from "../api/catalog";
import { useMay } from "../api/queries";
import { AgentList } from "../pages/agents/AgentList";
import { AgentPage } from "../pages/agents/AgentPage";
import { AuditPage } from "../pages/audit/AuditPage";
import { ExplorePage } from "../pages/explore/ExplorePage";
import { OverviewPage } from "../pages/overview/OverviewPage";
import { ProjectList, ProjectPage } from "../pages/Projects";
import { RunList } from "../pages/runs/RunList";
import { RunPage } from "../pages/runs/RunPage";
import { SkillList, SkillPage } from "../pages/Skills";
import { ServerList } from "../pages/servers/ServerList";
import { ServerPage } from "../pages/servers/ServerPage";
import { CatalogPage } from "../pages/settings/CatalogPage";
import { ConnectPage } from "../pages/settings/ConnectPage";
import { CredentialList, CredentialPage } from "../pages/settings/Credentials";
import { GeneralPage } from "../pages/settings/GeneralPage";
import { KeysPage } from "../pages/settings/KeysPage";
import { ProviderList, ProviderPage } from "../pages/settings/Providers";
import { SourceList } from "../pages/sources/SourceList";
import { SourcePage } from "../pages/sources/SourcePage";
import { TriggerList } from "../pages/triggers/TriggerList";
import { TriggerPage } from "../pages/triggers/TriggerPage";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";

const CATALOG: Record<Kind, [list: ComponentType, item: ComponentType]> = {
  project: [ProjectList, ProjectPage],
  source: [SourceList, SourcePage],
  trigger: [TriggerList, TriggerPage],
  agent: [AgentList, AgentPage],
  skill: [SkillList, SkillPage],
  server: [ServerList, ServerPage],
  provider: [ProviderList, ProviderPage],
  credential: [CredentialList, CredentialPage],
};

/** No path may start with one of the API's first segments, such as `/mcp` or `/stats`. */
const PAGES: [path: string, page: ComponentType][] = [
  ["/", OverviewPage],
  ["/runs", RunList],
  ["/runs/:id", RunPage],
  ["/explore", ExplorePage],
  ["/audit", AuditPage],
  ["/settings/keys", KeysPage],
  ["/settings/general", GeneralPage],
  ["/settings/catalog", CatalogPage],
  ["/settings/connect", ConnectPage],
  ...(Object.keys(CATALOG) as Kind[]).flatMap((kind): [string, ComponentType][] => [
    [KINDS[kind].page, CATALOG[kind][0]],
    [newPageOf(kind), CATALOG[kind][1]],
    [`${KINDS[kind].page}/:name`, CATALOG[kind][1]],
  ]),
];

const SETTINGS = [
  KINDS.server,
  KINDS.provider,
  KINDS.credential,
  { page: "/settings/keys", title: "Keys", isForAdmins: true },
  { page: "/settings/general", title: "General" },
  { page: "/settings/catalog", title: "Import and export" },
  { page: "/settings/connect", title: "Connect an editor" },
];

export function Routes() {
  const [path] = useLocation();
  const isAdmin = useMay("admin");
  const tabs = SETTINGS.filter((tab) => isAdmin || !("isForAdmins" in tab)).map(({ page, title }) => ({
    title,
    href: page,
    isCurrent: path.startsWith(page),
  }));
  return (
    <>
      {path.startsWith("/settings/") && <Tabs label="Settings" tabs={tabs} />}
      <Switch>
        {PAGES.map(([path, page]) => (
          <Route key={path} path={path} component={page} />
        ))}
        <Route path="/settings">
          <Redirect to={KINDS.server.page} replace />
        </Route>
        <Route>
          <Page title="There is no such page" lead={<Link href="/">Go to the overview</Link>} />
        </Route>
      </Switch>
    </>
  );
}
