import type { AriaAttributes } from "react";
import { SearchBox } from "./SearchBox";

/** Values that are their own titles, or titles by value. */
export type Options = string[] | Record<string, string>;

/** More are slow to draw, and slower to read through. */
const MOST = 100;

interface Props extends AriaAttributes {
  id?: string;
  className?: string;
  required?: boolean;
  options: Options;
  /** The title of choosing none. Without it, one must be chosen. */
  placeholder?: string;
  value?: string;
  onChange(value: string): void;
}

/** One of `options`: a menu if they are few, and otherwise a box to type in. */
export function Select({ options, placeholder, value = "", onChange, ...rest }: Props) {
  const values = Array.isArray(options) ? options : Object.keys(options);
  if (values.length > MOST) {
    const required = rest.required || !placeholder;
    return <SearchBox {...rest} {...{ required, placeholder, value, onChange }} suggestions={values} />;
  }
  // A value that is no option is listed too, or the menu would show another in its place.
  const listed = !value || values.includes(value) ? values : [...values, value];
  const titles = new Map(Array.isArray(options) ? [] : Object.entries(options));
  return (
    <select {...rest} value={value} onChange={({ target }) => onChange(target.value)}>
      {placeholder && <option value="">{placeholder}</option>}
      {listed.map((option) => (
        <option key={option} value={option}>
          {titles.get(option) ?? option}
        </option>
      ))}
    </select>
  );
}
