import { type ReactNode, useId, useState } from "react";
import { createPortal } from "react-dom";
import { Button, type ButtonProps, IconButton } from "./Button";

interface Props {
  /** The button that opens it. */
  label: ReactNode;
  look?: ButtonProps["look"];
  title: string;
  children(close: () => void): ReactNode;
}

function show(dialog: HTMLDialogElement | null): void {
  if (!dialog || dialog.open) return;
  dialog.showModal();
  dialog.querySelector<HTMLElement>("input, select, textarea")?.focus();
}

/** A button and the modal dialog that it opens. What is in the dialog starts afresh each time. */
export function Dialog({ label, look, title, children }: Props) {
  const [isOpen, setOpen] = useState(false);
  const id = useId();
  // The browser's own close gives the focus back to the button.
  const close = (): void => (document.getElementById(id) as HTMLDialogElement | null)?.close();
  return (
    <>
      <Button look={look} onClick={() => setOpen(true)}>
        {label}
      </Button>
      {isOpen &&
        createPortal(
          <dialog id={id} ref={show} aria-label={title} onClose={() => setOpen(false)}>
            <header>
              <h2>{title}</h2>
              <IconButton icon="close" label="Close" onClick={close} />
            </header>
            {children(close)}
          </dialog>,
          document.body,
        )}
    </>
  );
}
