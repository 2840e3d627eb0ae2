import type { Api } from "../api/types";
import { words } from "../lib/format";
import { Badge, type Tone } from "./Badge";
import { Some } from "./Some";

const TONES: Record<Api["Action"], Tone> = { added: "good", changed: "info", removed: "bad" };
const SIGNS: Record<string, string> = { "+": "added", "-": "removed" };

/** Changes to the catalog, each of which opens to its diff. */
export function Changes({ changes, arePlanned }: { changes: Api["Change"][]; arePlanned?: boolean }) {
  return (
    <Some of={changes} first={50}>
      {(shown) => (
        <div className="panel rows">
          {shown.map((change, index) => (
            <details key={index}>
              <summary>
                <Badge tone={TONES[change.action]}>
                  {arePlanned ? `To be ${change.action}` : words(change.action)}
                </Badge>
                <span className="muted">{change.section}</span>
                <b>{change.name}</b>
              </summary>
              <pre className="code diff">
                {change.diff.split("\n").map((line, index) => (
                  <div key={index} className={SIGNS[line.charAt(0)]}>
                    {line}
                  </div>
                ))}
              </pre>
            </details>
          ))}
        </div>
      )}
    </Some>
  );
}
