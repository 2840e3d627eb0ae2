import type { Api } from "../../api/types";
import { DAY } from "../../lib/format";
import { State } from "../../ui/Badge";
import { Ago } from "../../ui/Time";

export function SourceState({ health }: { health?: Api["SourceHealth"] }) {
  if (!health) return null;
  if (health.paused) return <State tone="plain">Paused</State>;
  if (health.poll_error) return <State tone="bad">Polls failing</State>;
  if (!health.last_event_at) return <State tone="plain">No events yet</State>;
  const isSilent = Date.now() - Date.parse(health.last_event_at) > DAY;
  return (
    <State tone={health.warning || isSilent ? "warn" : "good"}>
      <span>
        Heard <Ago time={health.last_event_at} />
      </span>
    </State>
  );
}
