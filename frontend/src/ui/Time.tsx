import { clock, relative } from "../lib/format";
import { createStore, useStore } from "../lib/store";

const ticks = createStore(0);
setInterval(() => ticks.set(ticks.get() + 1), 20_000);

export function Ago({ time }: { time: string }) {
  useStore(ticks);
  return (
    <time dateTime={time} title={new Date(time).toString()}>
      {relative(time, Date.now())}
    </time>
  );
}

export function Clock({ time }: { time: string }) {
  return (
    <time className="clock" dateTime={time} title={time}>
      {clock(time)}
    </time>
  );
}
