import { type PointerEvent, useState } from "react";
import type { Api } from "../../api/types";
import { clock, count, number } from "../../lib/format";

interface Props {
  buckets: Api["Bucket"][];
  /** When the buckets were counted. */
  readAt: number;
  changes: Api["Line"][];
  onZoom(from: number, to: number): void;
}

const percent = (share: number): string => `${share * 100}%`;

/** Volume and errors over time, with changes marked. Dragging across it zooms in. */
export function Chart({ buckets, readAt, changes, onZoom }: Props) {
  const [pointed, setPointed] = useState<number>();
  const [anchor, setAnchor] = useState<number>();
  const start = Date.parse(buckets[0]?.from ?? "");
  const step = (Date.parse(buckets.at(-1)?.from ?? "") - start) / (buckets.length - 1);
  const span = step * buckets.length;
  const peak = Math.max(...buckets.map((bucket) => bucket.events));
  const total = (field: "events" | "errors"): number => buckets.reduce((sum, bucket) => sum + bucket[field], 0);
  const [first, last] = [Math.min(anchor ?? 0, pointed ?? 0), Math.max(anchor ?? 0, pointed ?? 0) + 1];
  const shown = pointed === undefined ? undefined : buckets[pointed];

  // The last bar is short only because its time is not over, which must not look like a recovery.
  const isPartial = (from: string): boolean => Date.parse(from) + step > readAt;
  const indexAt = ({ clientX, currentTarget }: PointerEvent): number => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return Math.max(0, Math.min(buckets.length - 1, Math.floor(((clientX - left) / width) * buckets.length)));
  };
  const letGo = (): void => {
    setAnchor(undefined);
    setPointed(undefined);
  };

  return (
    <figure className="panel chart">
      <figcaption className="meta">
        <span className="key events">{count(shown?.events ?? total("events"), "event")}</span>
        <span className="key errors">{count(shown?.errors ?? total("errors"), "error")}</span>
        {shown ? (
          <span>
            at {clock(shown.from)}
            {isPartial(shown.from) && ", so far"}
          </span>
        ) : (
          <span className="key changes">{count(changes.length, "change")}</span>
        )}
        <span className="took">Peak {number(peak)} · drag to zoom</span>
      </figcaption>
      <div
        className="plot"
        role="img"
        aria-label="Events and errors over time"
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setAnchor(indexAt(event));
          setPointed(indexAt(event));
        }}
        onPointerMove={(event) => setPointed(indexAt(event))}
        onPointerUp={() => {
          if (anchor !== undefined && last - first > 1) onZoom(start + first * step, start + last * step);
          letGo();
        }}
        onPointerLeave={letGo}
      >
        {buckets.map(({ from, events, errors }) => (
          <div key={from} className="bar" data-partial={isPartial(from)}>
            {events > errors && <i style={{ height: percent((events - errors) / peak) }} />}
            {errors > 0 && <i className="errors" style={{ height: percent(errors / peak) }} />}
          </div>
        ))}
        {changes
          .flatMap(({ first, last, text }) =>
            [...new Set([first, last])].map((at) => ({ at, text, share: (Date.parse(at) - start) / span })),
          )
          .filter(({ share }) => share >= 0 && share <= 1)
          .map(({ at, text, share }, index) => (
            <span key={index} className="change" style={{ left: percent(share) }} title={`${clock(at)} ${text}`} />
          ))}
        {anchor !== undefined && (
          <span
            className="selection"
            style={{ left: percent(first / buckets.length), width: percent((last - first) / buckets.length) }}
          />
        )}
      </div>
      <div className="row apart axis">
        {[0, 0.5, 1].map((share) => (
          <span key={share}>{clock(start + span * share)}</span>
        ))}
      </div>
    </figure>
  );
}
