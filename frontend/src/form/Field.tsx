import { type ReactNode, useId } from "react";
import { Message } from "../ui/Notice";
import { useFault } from "./Form";

export interface Described {
  label: string;
  hint?: string;
}

interface InputProps {
  id: string;
  "aria-invalid"?: true;
  "aria-describedby": string;
}

/** One input with its label, its hint and its error. */
export function Field({
  label,
  hint,
  path,
  children,
}: Described & { path: string; children(input: InputProps): ReactNode }) {
  const id = useId();
  const fault = useFault(path);
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-invalid": fault ? true : undefined, "aria-describedby": `${id}-help` })}
      <Help id={`${id}-help`} hint={hint} fault={fault} />
    </div>
  );
}

/** Several inputs under one label. */
export function Group({ label, hint, fault, children }: Described & { fault?: string; children: ReactNode }) {
  return (
    <fieldset className="field">
      <legend>{label}</legend>
      <Help hint={hint} fault={fault} />
      {children}
    </fieldset>
  );
}

export function Help({ id, hint, fault }: { id?: string; hint?: string; fault?: string }) {
  const text = fault ?? hint;
  return (
    text && (
      <p id={id} className={fault ? "fault" : "hint"}>
        <Message text={text} />
      </p>
    )
  );
}
