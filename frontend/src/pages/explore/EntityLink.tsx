import { Link } from "wouter";
import { queryOf, useSearch } from "../../lib/search";

/** Narrows the timeline to one value of a label, in the same window. */
export function EntityLink({ label, value }: { label: string; value: string }) {
  const [search] = useSearch();
  return (
    <Link className="row-link" href={`/explore?${queryOf({ ...search, label, value, by: undefined })}`}>
      {value}
    </Link>
  );
}
