import { useRef } from "react";
import { Button } from "./Button";

interface Props {
  label: string;
  accept: string;
  onText(text: string): void;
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
        onChange={async ({ target }) => {
          const file = target.files?.[0];
          if (file) onText(await file.text());
          target.value = "";
        }}
      />
    </>
  );
}
