import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link, useLocation } from "wouter";
import { setKey } from "../api/key";
import type { Api } from "../api/types";
import { AskButton } from "../pages/runs/Ask";
import { IconButton } from "../ui/Button";
import { Icon, type IconName } from "../ui/Icon";
import { Crash } from "./Crash";
import { PausedBanner } from "./Pause";
import { OutOfTouchBanner, WaitingBadge } from "./Status";
import { switchTheme } from "./theme";

const MENU: Partial<Record<IconName, string>>[] = [
  { overview: "Overview", runs: "Runs", explore: "Explore" },
  { sources: "Sources", triggers: "Triggers", agents: "Agents", skills: "Skills", projects: "Projects" },
  { audit: "Audit log", settings: "Settings" },
];

export function Shell({ me, children }: { me: Api["Caller"]; children: ReactNode }) {
  const [path] = useLocation();
  const [isMenuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  useEffect(() => {
    if (shownPath.current === path) return;
    shownPath.current = path;
    setMenuOpen(false);
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  return (
    <div className="shell">
      <a className="skip button" href="#main">
        Skip to the page
      </a>
      <header className="sidebar" data-open={isMenuOpen}>
        <div className="brand">
          <img src="/favicon.svg" alt="" width={22} height={22} />
          <b>Tares</b>
          <Link className="waiting" href="/">
            <WaitingBadge />
          </Link>
          <AskButton />
          <IconButton icon="menu" label="Menu" aria-expanded={isMenuOpen} onClick={() => setMenuOpen(!isMenuOpen)} />
        </div>
        <Menu current={path.split("/")[1] || "overview"} />
        <div className="account">
          <div>
            <b>{me.name}</b>
            <div className="muted">{me.project ? `${me.role} key in ${me.project}` : `${me.role} key`}</div>
          </div>
          <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
          <IconButton icon="leave" label="Sign out" onClick={() => setKey(null)} />
        </div>
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <OutOfTouchBanner />
        <PausedBanner />
        <Crash key={path}>{children}</Crash>
      </main>
    </div>
  );
}

function Menu({ current }: { current: string }) {
  return (
    <nav aria-label="Main">
      {MENU.map((group, index) => (
        <div key={index}>
          {Object.entries(group).map(([name, title]) => (
            <Link
              key={name}
              href={name === "overview" ? "/" : `/${name}`}
              aria-current={name === current ? "page" : undefined}
            >
              <Icon name={name as IconName} />
              {title}
              {name === "overview" && <WaitingBadge />}
            </Link>
          ))}
        </div>
      ))}
    </nav>
  );
}
