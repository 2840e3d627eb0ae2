import type { Api } from "../../api/types";
import { pretty } from "../../lib/json";
import { Code } from "../../ui/Code";
import { Labels } from "../../ui/Labels";
import { KindBadge } from "../../ui/Lines";
import { Clock } from "../../ui/Time";

interface Props {
  events: Api["EventView"][];
  /** Told whether any event is open. */
  onReading?(isReading: boolean): void;
}

/** Each event opens to what was sent. */
export function Events({ events, onReading }: Props) {
  return (
    <div className="panel rows">
      {events.map((event, index) => (
        <details
          key={index}
          onToggle={({ currentTarget }) => onReading?.(Boolean(currentTarget.parentElement?.querySelector("[open]")))}
        >
          <summary>
            <div>
              <div className="mono">{event.text}</div>
              <div className="meta">
                <KindBadge kind={event.kind} />
                <Clock time={event.time} />
                {!event.primary && <b>no entity</b>}
                <Labels labels={event.labels} />
              </div>
            </div>
          </summary>
          <Code text={pretty(event.payload)} />
        </details>
      ))}
    </div>
  );
}
