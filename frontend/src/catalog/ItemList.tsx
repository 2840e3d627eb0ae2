import type { ReactNode } from "react";
import { Link } from "wouter";
import { KINDS, type Kind, newPageOf, pageOf, type Shown, useItems } from "../api/catalog";
import { useMay } from "../api/queries";
import { Empty } from "../ui/Empty";
import { Icon } from "../ui/Icon";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";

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
            <Table rows={items} columns={[name, ...columns]} />
          ) : (
            <Empty title={`No ${noun}s yet`}>{empty}</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
