import { Link } from "wouter";
import { queryOf, useSearch } from "../lib/search";

interface Tab {
  title: string;
  href: string;
  isCurrent: boolean;
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(({ title, href, isCurrent }) => (
        <Link key={href} href={href} aria-current={isCurrent ? "page" : undefined}>
          {title}
        </Link>
      ))}
    </nav>
  );
}

/** Tabs that set `?view=`. The view "" is the first. */
export function Views({ views }: { views: Record<string, string> }) {
  const [search] = useSearch();
  const tabs = Object.entries(views).map(([view, title]) => ({
    title,
    href: `${location.pathname}?${queryOf({ ...search, cursor: undefined, view })}`,
    isCurrent: view === (search.view ?? ""),
  }));
  return <Tabs label="Views" tabs={tabs} />;
}
