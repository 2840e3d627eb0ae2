import { contains } from "../lib/format";

const MOST = 100;

/** What the input with `list={id}` offers. */
export function Suggestions({ id, of, typed }: { id: string; of: string[]; typed: string }) {
  return (
    <datalist id={id}>
      {of
        .filter((text) => contains(text, typed))
        .slice(0, MOST)
        .map((text) => (
          <option key={text} value={text} />
        ))}
    </datalist>
  );
}
