import { type ComponentProps, useId, useState } from "react";
import { Suggestions } from "./Suggestions";

interface Props extends Omit<ComponentProps<"input">, "onChange"> {
  value: string;
  suggestions?: string[];
  onChange(value: string): void;
}

/** Text that merely equals a suggestion is not one: `svc-1` may be on its way to `svc-12`. */
function isPick(event: Event): boolean {
  return !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
}

/** Its text applies on Enter, on leaving it, on emptying it, and on picking a suggestion. */
export function SearchBox({ value, suggestions, onChange, ...rest }: Props) {
  const [typed, setTyped] = useState<string>();
  const list = useId();
  const text = typed ?? value;
  const apply = (next: string): void => {
    setTyped(undefined);
    if (next.trim() !== value) onChange(next.trim());
  };
  return (
    <>
      <input
        {...rest}
        type="search"
        autoCapitalize="off"
        list={suggestions && list}
        value={text}
        onBlur={() => apply(text)}
        onKeyDown={(event) => {
          if (event.key !== "Enter") return;
          event.preventDefault();
          apply(text);
        }}
        onChange={({ target, nativeEvent }) => (!target.value || isPick(nativeEvent) ? apply : setTyped)(target.value)}
      />
      {suggestions && <Suggestions id={list} of={suggestions} typed={text} />}
    </>
  );
}
