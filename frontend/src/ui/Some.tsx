import { type ReactNode, useState } from "react";
import { number } from "../lib/format";
import { Button } from "./Button";

const MORE = 200;

interface Props<T> {
  of: T[];
  /** How many show at first. */
  first: number;
  children(shown: T[]): ReactNode;
}

/** The start of a list that can be long, and a button for more of it. */
export function Some<T>({ of, first, children }: Props<T>) {
  const [limit, setLimit] = useState(first);
  return (
    <>
      {children(of.slice(0, limit))}
      {of.length > limit && (
        <div className="row apart">
          <span className="muted">
            {number(limit)} of {number(of.length)}
          </span>
          <Button onClick={() => setLimit(limit + MORE)}>Show more</Button>
        </div>
      )}
    </>
  );
}
