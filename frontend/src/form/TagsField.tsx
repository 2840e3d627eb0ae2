import { useMemo } from "react";
import { IconButton } from "../ui/Button";
import { OptionList } from "../ui/Options";
import { type Described, Field } from "./Field";
import type { Control } from "./slot";

/** Several of `options`, each a removable tag. */
export function TagsField({ of, options, label, hint }: Described & { of: Control<string[]>; options: string[] }) {
  const chosen = of.value ?? [];
  const left = useMemo(() => options.filter((option) => !of.value?.includes(option)), [options, of.value]);
  return (
    <Field label={label} hint={hint} path={of.path}>
      {(input) => (
        <div className="row">
          {chosen.map((tag) => (
            <span key={tag} className="tag">
              {tag}
              <IconButton
                icon="close"
                label={`Remove ${tag}`}
                onClick={() => {
                  of.set(chosen.filter((other) => other !== tag));
                  document.getElementById(input.id)?.focus();
                }}
              />
            </span>
          ))}
          <select {...input} className="short" value="" onChange={({ target }) => of.set([...chosen, target.value])}>
            <option value="">{left.length ? "Add…" : "None to add"}</option>
            <OptionList options={left} />
          </select>
        </div>
      )}
    </Field>
  );
}
