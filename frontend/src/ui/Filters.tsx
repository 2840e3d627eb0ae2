import { useSearch } from "../lib/search";
import { SearchBox } from "./SearchBox";
import { type Options, Select } from "./Select";

interface Props {
  /** Its name in the query string. */
  name: string;
  label: string;
}

function useFilter(name: string): { value: string; onChange(value: string): void } {
  const [search, setSearch] = useSearch();
  return { value: search[name] ?? "", onChange: (value) => setSearch({ [name]: value }) };
}

export function SelectFilter({ name, label, all, options }: Props & { all: string; options: Options }) {
  return <Select {...useFilter(name)} aria-label={label} placeholder={all} options={options} />;
}

export function TextFilter({ name, label, suggestions }: Props & { suggestions?: string[] }) {
  return <SearchBox {...useFilter(name)} aria-label={label} placeholder={label} suggestions={suggestions} />;
}

export function DayFilter({ name, label }: Props) {
  const { value, onChange } = useFilter(name);
  return (
    <label className="row muted">
      {label}
      <input type="date" defaultValue={value} onChange={({ target }) => onChange(target.value)} />
    </label>
  );
}
