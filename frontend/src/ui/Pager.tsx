import { useSearch } from "../lib/search";
import { Button } from "./Button";

/** One page is held at a time, so a long history costs no more than a short one. */
export function Pager({ next }: { next?: string | null }) {
  const [{ cursor }, setSearch] = useSearch();
  const go = (cursor?: string): void => {
    setSearch({ cursor });
    scrollTo(0, 0);
  };
  return (
    (cursor || next) && (
      <div className="row end">
        {cursor && <Button onClick={() => go()}>Newest</Button>}
        {next && <Button onClick={() => go(next)}>Older</Button>}
      </div>
    )
  );
}
