import { type ReactNode, useState } from "react";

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
