import type { ReactNode } from "react";
import type { Described } from "./Field";
import { CheckField } from "./inputs";
import type { Control } from "./slot";

interface Props<T> extends Described {
  of: Control<T>;
  blank: T;
  children: ReactNode;
}

/** A checkbox for whether a record is there at all, and its fields while it is. */
export function OptionalFields<T>({ of, blank, label, hint, children }: Props<T>) {
  const isOn = of.value !== undefined;
  return (
    <div className="stack whole">
      <CheckField
        of={{ path: of.path, value: isOn, set: (next) => of.set(next ? blank : undefined) }}
        label={label}
        hint={hint}
      />
      {isOn && <div className="fields">{children}</div>}
    </div>
  );
}
