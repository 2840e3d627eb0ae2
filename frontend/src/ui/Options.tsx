import { memo } from "react";

/** Values that are their own titles, or titles by value. */
export type Options = string[] | Record<string, string>;

function entriesOf(options: Options): [string, string][] {
  return Array.isArray(options) ? options.map((value) => [value, value]) : Object.entries(options);
}

/** `current` is listed even if it is no option, so that a select never shows a value other than its own. */
export const OptionList = memo(function OptionList({ options, current }: { options: Options; current?: string }) {
  const entries = entriesOf(options);
  if (current && !entries.some(([value]) => value === current)) entries.push([current, current]);
  return entries.map(([value, title]) => (
    <option key={value} value={value}>
      {title}
    </option>
  ));
});
