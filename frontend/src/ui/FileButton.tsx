import { useRef } from "react";
import { Button } from "./Button";
import { warn } from "./Toasts";

interface Props {
  label: string;
  accept: string;
  onText(text: string): void;
}

/** Unlike `file.text()`, this also reads the UTF-16 that Windows PowerShell writes. */
function read(file: File, onText: (text: string) => void): void {
  const reader = new FileReader();
  reader.onload = () => onText(reader.result as string);
  reader.onerror = () => warn(`${file.name} could not be read.`);
  reader.readAsText(file);
}

export function FileButton({ label, accept, onText }: Props) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button onClick={() => input.current?.click()}>{label}</Button>
      <input
        ref={input}
        type="file"
        accept={accept}
        hidden
        onChange={({ target }) => {
          const file = target.files?.[0];
          if (file) read(file, onText);
          target.value = "";
        }}
      />
    </>
  );
}
