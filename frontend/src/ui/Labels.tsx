import type { Labels as Values } from "../api/types";

export function Labels({ labels }: { labels: Values }) {
  return (
    <span className="labels">
      {Object.entries(labels).map(([name, value]) => (
        <span key={name}>
          {name}=<b>{value}</b>
        </span>
      ))}
    </span>
  );
}

export function entityName(entity: Values): string {
  return Object.values(entity).join(" · ") || "whole project";
}
