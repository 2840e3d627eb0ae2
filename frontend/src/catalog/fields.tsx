import { type Kind, useNames } from "../api/catalog";
import { SelectField, TextField } from "../form/inputs";
import type { Control } from "../form/slot";
import { useAddress } from "./address";

/** Only something new has one, since nothing can be renamed. */
export function NameField({ kind, of, hint }: { kind: Kind; of: Control<string>; hint?: string }) {
  return !useAddress(kind) && <TextField of={of} label="Name" hint={hint} required />;
}

export function ProjectField({ of }: { of: Control<string> }) {
  return <SelectField of={of} label="Project" options={useNames("project")} />;
}
