export const DAY = 86_400_000;

const UNITS = { d: DAY, h: 3_600_000, m: 60_000, s: 1000 };

/** The milliseconds in a period such as `15m`. */
export function millisOf(period: string): number | undefined {
  const [, amount, unit] = /^(\d+)([dhms])$/.exec(period) ?? [];
  return unit ? Number(amount) * UNITS[unit as keyof typeof UNITS] : undefined;
}

/** In its largest whole unit, rounded down. */
function roughly(millis: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, size]) => millis >= size) ?? ["s", 1000];
  return `${Math.floor(millis / size)}${unit}`;
}

export function duration(millis: number): string {
  if (millis < 1000) return `${Math.round(millis)} ms`;
  if (millis < UNITS.m) return `${(millis / 1000).toFixed(1)} s`;
  return millis < UNITS.h ? `${Math.round(millis / UNITS.m)} min` : `${(millis / UNITS.h).toFixed(1)} h`;
}

export function relative(time: string, now: number): string {
  const ago = now - Date.parse(time);
  if (Math.abs(ago) < UNITS.m) return ago > -10_000 ? "just now" : "in under a minute";
  return ago > 0 ? `${roughly(ago)} ago` : `in ${roughly(-ago)}`;
}

// Making a format takes far longer than using it, and a run has a thousand times to show.
const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const TODAY = new Intl.DateTimeFormat(undefined, TIME);
const OTHER_DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...TIME });
const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 3 });

/** The local time, with the date unless it is today. */
export function clock(time: string | number): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return String(time);
  return (date.toDateString() === new Date().toDateString() ? TODAY : OTHER_DAY).format(date);
}

export function number(value: number): string {
  return NUMBER.format(value);
}

export function count(amount: number, noun: string): string {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `still_firing` as "Still firing". */
export function words(name: string): string {
  return capitalised(name.replaceAll("_", " "));
}

export function listed(items: string[], type: Intl.ListFormatType = "conjunction"): string {
  return new Intl.ListFormat("en-GB", { type }).format(items);
}

/** As a person searches: whatever the case, and whatever spaces surround `part`. */
export function contains(text: string, part: string): boolean {
  return text.toLowerCase().includes(part.trim().toLowerCase());
}

const ALPHABET = new Intl.Collator(undefined, { numeric: true });

export function byName(a: { name: string }, b: { name: string }): number {
  return ALPHABET.compare(a.name, b.name);
}
