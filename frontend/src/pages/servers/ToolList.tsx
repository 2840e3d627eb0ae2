import type { ReactNode } from "react";
import type { Api } from "../../api/types";
import { Badge } from "../../ui/Badge";

type Tool = Api["ListedTool"];

const DRIFTS: Partial<Record<Api["Drift"], string>> = {
  changed: "Changed",
  new: "New, withheld",
  no_longer_read_only: "No longer read-only, withheld",
};

export function isWithheld({ drift }: Tool): boolean {
  return drift === "new" || drift === "no_longer_read_only";
}

interface Props {
  tools: Tool[];
  nameOf(tool: Tool): string;
  control?(tool: Tool): ReactNode;
}

export function ToolList({ tools, nameOf, control }: Props) {
  return (
    tools.length > 0 && (
      <ul className="panel rows">
        {tools.map((tool) => (
          <li key={tool.name} className="tool">
            <div>
              <div className="row">
                <b className="mono">{nameOf(tool)}</b>
                {tool.read_only ? <Badge>Read-only</Badge> : <Badge tone="warn">Changes things</Badge>}
                {DRIFTS[tool.drift] && <Badge tone="info">{DRIFTS[tool.drift]}</Badge>}
              </div>
              <p className="muted clamp" title={tool.description}>
                {tool.description}
              </p>
            </div>
            {control && <div className="row">{control(tool)}</div>}
          </li>
        ))}
      </ul>
    )
  );
}
