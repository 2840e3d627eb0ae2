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

/** Text whose UTC timestamps are shown in local time, like every other time on the page. */
export function WithTimes({ text }: { text: string }) {
  return text
    .split(/(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/)
    .map((part, index) => (index % 2 && Date.parse(part) ? <Clock key={index} time={part} /> : part));
}
