import { useQuery } from "@tanstack/react-query";
import type { Labels } from "../../api/types";
import { number } from "../../lib/format";
import { useSearch } from "../../lib/search";
import { Empty } from "../../ui/Empty";
import { SelectFilter } from "../../ui/Filters";
import { Loaded } from "../../ui/Loaded";
import { Section } from "../../ui/Section";
import { Some } from "../../ui/Some";
import { EntityLink } from "./EntityLink";
import { type Scope, statsQuery } from "./queries";

interface Props {
  scope: Scope;
  /** The label that names entities. */
  label: string;
  selector: Labels;
  labels: string[];
}

export function Stats({ scope, label, selector, labels }: Props) {
  const [search] = useSearch();
  // One entity counted by its own label would be one bar.
  const usual = label in selector && labels.includes("level") ? "level" : label;
  const by = search.by ?? usual;
  const query = useQuery(statsQuery({ ...scope, by, where: selector }));
  const options = Object.fromEntries(labels.filter((name) => name !== usual).map((name) => [name, `by ${name}`]));
  return (
    <Section
      title="Stats"
      hint="The window before → this one."
      action={<SelectFilter name="by" label="Count by" all={`by ${usual}`} options={options} />}
    >
      <Loaded query={query}>
        {({ rows, complete }) => {
          const peak = Math.max(...rows.flatMap(({ now, before }) => [now, before]));
          if (rows.length === 0) return <Empty title={`No event has the label ${by}`} />;
          return (
            <Some of={rows} first={10}>
              {(shown) => (
                <ul className="panel rows">
                  {shown.map(({ value, now, before }) => (
                    <li key={value} className="stat">
                      <div className="row apart">
                        <EntityLink label={by} value={value} />
                        <span className="muted">
                          {number(before)} → <b>{number(now)}</b>
                        </span>
                      </div>
                      <i style={{ width: `${(now / peak) * 100}%` }} />
                      <i className="before" style={{ width: `${(before / peak) * 100}%` }} />
                    </li>
                  ))}
                  {!complete && <li className="muted">Time ran out, so these counts cover only part of the window.</li>}
                </ul>
              )}
            </Some>
          );
        }}
      </Loaded>
    </Section>
  );
}
