import type { ReactNode } from "react";
import { Link } from "wouter";
import { KINDS, type Kind, newPageOf, pageOf, type Shown, useItems } from "../api/catalog";
import { useMay } from "../api/queries";
import { byName, contains } from "../lib/format";
import { useSearch } from "../lib/search";
import { Empty } from "../ui/Empty";
import { TextFilter } from "../ui/Filters";
import { Icon } from "../ui/Icon";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Some } from "../ui/Some";
import { type Column, Table } from "../ui/Table";

/** A longer list gets a filter. */
const AT_A_GLANCE = 15;

interface Props<K extends Kind> {
  kind: K;
  lead: string;
  /** What to say while there are none. */
  empty: string;
  /** A line under each name. */
  describe(item: Shown<K>): ReactNode;
  columns: Column<Shown<K>>[];
  /** More of an admin's buttons. */
  actions?: ReactNode;
}

export function ItemList<K extends Kind>({ kind, lead, empty, describe, columns, actions }: Props<K>) {
  const { title, noun } = KINDS[kind];
  const name: Column<Shown<K>> = {
    title: "Name",
    is: "main",
    cell: (item) => (
      <>
        <Link className="row-link" href={pageOf(kind, item)}>
          {item.name}
        </Link>
        <div className="muted">{describe(item)}</div>
      </>
    ),
  };
  const buttons = useMay("admin") && (
    <>
      {actions}
      <Link className="button primary" href={newPageOf(kind)}>
        <Icon name="plus" />
        Add {noun}
      </Link>
    </>
  );
  return (
    <Page title={title} lead={lead} actions={buttons}>
      <Loaded query={useItems(kind)}>
        {(items) =>
          items.length ? (
            <Rows items={items} columns={[name, ...columns]} />
          ) : (
            <Empty title={`No ${noun}s yet`}>{empty}</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Rows<T extends { name: string }>({ items, columns }: { items: T[]; columns: Column<T>[] }) {
  const [{ find = "" }] = useSearch();
  const found = items.filter(({ name }) => contains(name, find)).sort(byName);
  return (
    <>
      {(find || items.length > AT_A_GLANCE) && (
        <div className="toolbar">
          <TextFilter name="find" label="Name contains" />
        </div>
      )}
      {found.length ? (
        <Some key={find} of={found} first={50}>
          {(rows) => <Table rows={rows} columns={columns} />}
        </Some>
      ) : (
        <Empty title={`No name contains “${find}”`} />
      )}
    </>
  );
}
