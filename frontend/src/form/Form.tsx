import { createContext, type ReactNode, useContext, useEffect, useRef } from "react";
import { ApiError } from "../api/client";

const Fault = createContext<Error | null>(null);

/** What the API said of the field at `path` or, with `within`, of any part of it. */
export function useFault(path: string, within = true): string | undefined {
  const error = useContext(Fault);
  if (!(error instanceof ApiError) || !error.field) return undefined;
  const place = error.field.replace(/\[(.*?)\]/g, ".$1");
  if (place !== path && !(within && place.startsWith(`${path}.`))) return undefined;
  return error.message.replace(`${error.field}: `, "");
}

function unfold(field: Element): void {
  field.closest("details")?.setAttribute("open", "");
}

interface Props {
  error: Error | null;
  onSubmit(): void;
  children: ReactNode;
}

/** Shows an error at the field that it names, and takes the keyboard there. */
export function Form({ error, onSubmit, children }: Props) {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    const field = error && form.current?.querySelector(".fault")?.parentElement;
    if (!field) return;
    unfold(field);
    field.querySelector<HTMLElement>("input, select, textarea")?.focus();
  }, [error]);
  return (
    <form
      ref={form}
      className="stack"
      autoComplete="off"
      onInvalid={({ target }) => unfold(target as Element)}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      <Fault value={error}>{children}</Fault>
    </form>
  );
}
