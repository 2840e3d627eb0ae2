import { useId } from "react";

interface Props<T extends string> {
  label: string;
  options: Record<T, string>;
  value: T;
  onChange(value: T): void;
}

/** A choice of a few, all in view. */
export function Segments<T extends string>({ label, options, value, onChange }: Props<T>) {
  const name = useId();
  return (
    <div className="segments" role="radiogroup" aria-label={label}>
      {(Object.keys(options) as T[]).map((option) => (
        <label key={option}>
          <input type="radio" name={name} value={option} checked={option === value} onChange={() => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </div>
  );
}
