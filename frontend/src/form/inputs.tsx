import { useId } from "react";
import { type Options, Select } from "../ui/Select";
import { Suggestions } from "../ui/Suggestions";
import { line, numeric, prose } from "./codecs";
import { type Described, Field, Help } from "./Field";
import { useFault } from "./Form";
import { type Codec, type Control, useTyped } from "./slot";

interface Props<T> extends Described {
  of: Control<T>;
  placeholder?: string;
  required?: boolean;
}

interface TextProps<T> extends Props<T> {
  /** Makes it a text area of this many lines. */
  rows?: number;
  suggestions?: string[];
}

export function CodedField<T>({
  of,
  codec,
  label,
  hint,
  rows,
  suggestions,
  ...rest
}: TextProps<T> & { codec: Codec<T> }) {
  const [value, type] = useTyped(of, codec);
  const list = useId();
  const shared = { ...rest, value, spellCheck: false, autoCapitalize: "off" };
  return (
    <Field label={label} hint={hint} path={of.path}>
      {(input) =>
        rows ? (
          <textarea {...input} {...shared} rows={rows} onChange={({ target }) => type(target.value)} />
        ) : (
          <>
            <input {...input} {...shared} list={suggestions && list} onChange={({ target }) => type(target.value)} />
            {suggestions && <Suggestions id={list} of={suggestions} typed={value} />}
          </>
        )
      }
    </Field>
  );
}

export function TextField(props: TextProps<string>) {
  return <CodedField {...props} codec={props.rows ? prose : line} />;
}

export function NumberField(props: Props<number>) {
  return <CodedField {...props} codec={numeric} />;
}

export function SelectField({ of, label, hint, ...rest }: Props<string> & { options: Options }) {
  return (
    <Field label={label} hint={hint} path={of.path}>
      {(input) => <Select {...input} {...rest} value={of.value} onChange={(value) => of.set(value || undefined)} />}
    </Field>
  );
}

export function CheckField({ of, label, hint }: Props<boolean>) {
  const id = useId();
  return (
    <div className="check">
      <input
        id={id}
        type="checkbox"
        aria-describedby={`${id}-help`}
        checked={of.value ?? false}
        onChange={({ target }) => of.set(target.checked)}
      />
      <label htmlFor={id}>{label}</label>
      <Help id={`${id}-help`} hint={hint} fault={useFault(of.path)} />
    </div>
  );
}
