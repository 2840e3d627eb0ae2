import { type ReactNode, useId, useState } from "react";

interface Props {
  title: string;
  hint?: ReactNode;
  action?: ReactNode;
  children: ReactNode;
}

export function Section({ title, hint, action, children }: Props) {
  const id = useId();
  return (
    <section className="section" aria-labelledby={id}>
      <header>
        <div>
          <h2 id={id}>{title}</h2>
          {hint && <p className="hint">{hint}</p>}
        </div>
        {action}
      </header>
      {children}
    </section>
  );
}

export function Fold({ title, open, children }: { title: string; open?: boolean; children: ReactNode }) {
  // It never closes by itself, or it would under someone who has just emptied it.
  const [hasOpened, setOpened] = useState(open);
  if (open && !hasOpened) setOpened(true);
  return (
    <details className="fold" open={hasOpened}>
      <summary>{title}</summary>
      <div className="stack">{children}</div>
    </details>
  );
}
