import { createContext, useContext } from "react";
import { Button } from "../ui/Button";
import { line } from "./codecs";
import { type Described, Field } from "./Field";
import { type Control, useTyped } from "./slot";

export const CREDENTIAL_PREFIX = "credential:github/";

interface Secrets {
  /** The write-only fields that have a value, less those that saving will remove. */
  kept: string[];
  /** Has saving remove the stored value. */
  remove?(field: string): void;
  /** Undoes that, since a new value takes its place. */
  keep?(field: string): void;
}

export const SecretsContext = createContext<Secrets>({ kept: [] });

/** A write-only field. Its value never comes back from the API, so blank means "as it is". */
export function SecretField({
  of,
  label,
  hint,
  placeholder,
}: Described & { of: Control<string>; placeholder?: string }) {
  const { kept, remove, keep } = useContext(SecretsContext);
  const field = of.path.split(".").at(-1) ?? "";
  const [typed, type] = useTyped(of, line);
  const isStored = kept.includes(field);
  return (
    <Field label={label} hint={hint} path={of.path}>
      {(input) => (
        <div className="pair">
          <input
            {...input}
            type={of.value?.startsWith(CREDENTIAL_PREFIX) ? "text" : "password"}
            autoComplete="new-password"
            placeholder={isStored ? "Stored. Leave blank to keep it." : placeholder}
            value={typed}
            onChange={({ target }) => {
              type(target.value);
              keep?.(field);
            }}
          />
          {isStored && remove && (
            <Button
              aria-label={`Remove the stored ${label}`}
              onClick={() => {
                of.set(undefined);
                remove(field);
              }}
            >
              Remove
            </Button>
          )}
        </div>
      )}
    </Field>
  );
}
