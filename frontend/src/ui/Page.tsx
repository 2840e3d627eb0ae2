import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";

interface Props {
  title: string;
  /** The list that this page is in. */
  parent?: { page: string; title: string };
  lead?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, parent, lead, actions, children }: Props) {
  useEffect(() => {
    document.title = `${title} · Tares`;
  }, [title]);
  return (
    <div className="page">
      <header className="page-head">
        <div>
          {parent && (
            <Link className="crumb" href={parent.page}>
              {parent.title}
            </Link>
          )}
          <h1>{title}</h1>
          {lead && <div className="lead">{lead}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Columns({ side, children }: { side: ReactNode; children: ReactNode }) {
  return (
    <div className="columns">
      <div className="stack loose">{children}</div>
      <div className="stack loose">{side}</div>
    </div>
  );
}
