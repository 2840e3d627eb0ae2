import type { Api } from "../../api/types";
import { count, words } from "../../lib/format";
import { Badge, type Tone } from "../../ui/Badge";
import { Message } from "../../ui/Notice";
import { Section } from "../../ui/Section";

const TONES: Record<Api["NotificationStatus"], Tone> = { pending: "warn", delivered: "good", failed: "bad" };

export function Notifications({ notifications }: { notifications: Api["Notification"][] }) {
  return (
    notifications.length > 0 && (
      <Section title="Notifications">
        <ul className="panel rows">
          {notifications.map(({ id, event, target, status, attempts, error }) => (
            <li key={`${id}/${target}`}>
              <div className="row apart">
                <span>
                  {words(event)} → {words(target)}
                </span>
                <Badge tone={TONES[status]}>{words(status)}</Badge>
              </div>
              {error && status !== "delivered" && (
                <p className="hint">
                  <Message text={error} /> ({count(attempts, "attempt")})
                </p>
              )}
            </li>
          ))}
        </ul>
      </Section>
    )
  );
}
