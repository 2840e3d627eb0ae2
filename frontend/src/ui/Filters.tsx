import { useId } from "react";
import { useSearch } from "../lib/search";
import { OptionList, type Options } from "./Options";

interface Props {
  /** Its name in the query string. */
  name: string;
  label: string;
}

export function SelectFilter({ name, label, all, options }: Props & { all: string; options: Options }) {
  const [search, setSearch] = useSearch();
  return (
    <select
      aria-label={label}
      value={search[name] ?? ""}
      onChange={({ target }) => setSearch({ [name]: target.value })}
    >
      <option value="">{all}</option>
      <OptionList options={options} current={search[name]} />
    </select>
  );
}

/** Text that merely equals a suggestion is not one: `svc-1` may be on its way to `svc-12`. */
function isPick(event: Event): boolean {
  return !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
}

/** Applies on Enter, on leaving it, and on picking a suggestion. */
export function TextFilter({ name, label, suggestions }: Props & { suggestions?: string[] }) {
  const [search, setSearch] = useSearch();
  const list = useId();
  const current = search[name] ?? "";
  const apply = (text: string): void => {
    if (text.trim() !== current) setSearch({ [name]: text.trim() });
  };
  return (
    <>
      <input
        ref={(input) => {
          if (input && input.dataset.applied !== current) input.value = input.dataset.applied = current;
        }}
        type="search"
        aria-label={label}
        placeholder={label}
        list={suggestions && list}
        onBlur={({ target }) => apply(target.value)}
        onKeyDown={({ key, currentTarget }) => key === "Enter" && apply(currentTarget.value)}
        onChange={({ target: { value }, nativeEvent }) => (value === "" || isPick(nativeEvent)) && apply(value)}
      />
      {suggestions && (
        <datalist id={list}>
          <OptionList options={suggestions} />
        </datalist>
      )}
    </>
  );
}
