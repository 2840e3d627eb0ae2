import { useQueryClient } from "@tanstack/react-query";
import { millisOf } from "../../lib/format";
import { useSearch } from "../../lib/search";
import { Button, IconButton } from "../../ui/Button";
import { Select } from "../../ui/Select";

export const DEFAULT_WINDOW = "1h";
const WINDOWS = ["1m", "5m", "15m", "1h", "6h", "1d", "7d"];

/** The `until` of a window that ends at `time`, or none for one that ends now. */
export function endingAt(time: number): string | undefined {
  return time < Date.now() ? new Date(time).toISOString() : undefined;
}

interface Moves {
  zoom(from: number, to: number): void;
  /** By half a window. */
  shift(direction: 1 | -1): void;
}

export function useWindow(): Moves {
  const [{ window = DEFAULT_WINDOW, until }, setSearch] = useSearch();
  return {
    zoom: (from, to) =>
      setSearch({ window: `${Math.max(1, Math.ceil((to - from) / 1000))}s`, until: new Date(to).toISOString() }),
    shift: (direction) =>
      setSearch({
        until: endingAt((until ? Date.parse(until) : Date.now()) + (direction * (millisOf(window) ?? 0)) / 2),
      }),
  };
}

/** All that dragging on the chart does, for the keyboard too. */
export function WindowControls() {
  const [{ window = DEFAULT_WINDOW, until }, setSearch] = useSearch();
  const { shift } = useWindow();
  const cache = useQueryClient();
  return (
    <div className="row window">
      <IconButton icon="left" label="Earlier" onClick={() => shift(-1)} />
      <Select aria-label="Window" options={WINDOWS} value={window} onChange={(window) => setSearch({ window })} />
      <IconButton icon="right" label="Later" disabled={!until} onClick={() => shift(1)} />
      <Button onClick={() => (until ? setSearch({ until: undefined }) : cache.invalidateQueries())}>
        {until ? "Now" : "Refresh"}
      </Button>
    </div>
  );
}
