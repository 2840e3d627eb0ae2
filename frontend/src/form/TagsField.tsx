import { IconButton } from "../ui/Button";
import { Select } from "../ui/Select";
import { type Described, Field } from "./Field";
import type { Control } from "./slot";

/** Several of `options`, each a removable tag. */
export function TagsField({ of, options, label, hint }: Described & { of: Control<string[]>; options: string[] }) {
  const chosen = of.value ?? [];
  const left = options.filter((option) => !chosen.includes(option));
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
          <Select
            {...input}
            className="short"
            options={left}
            placeholder={left.length ? "Add…" : "None to add"}
            onChange={(tag) => of.set([...new Set([...chosen, tag])])}
          />
        </div>
      )}
    </Field>
  );
}
