import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { type Address, type Items, KINDS, type Kind, pageOf, resource, type Shown } from "../api/catalog";
import { useMay } from "../api/queries";
import { forgetUnsaved } from "../lib/unsaved";
import { Confirm } from "../ui/Confirm";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { useAddress } from "./address";
import { Editor, type Parts } from "./Editor";

interface Props<K extends Kind> extends Parts<Items[K]> {
  kind: K;
  /** What a new one starts as. */
  blank: Items[K];
  actions?(item: Shown<K>): ReactNode;
  /** Places the form among whatever else the page of a saved item has. */
  around?(form: ReactNode, item: Shown<K>): ReactNode;
}

/** Adds, edits and deletes one item of the catalog. */
export function ItemPage<K extends Kind>(props: Props<K>) {
  const address = useAddress(props.kind);
  return address ? (
    <SavedItem key={pageOf(props.kind, address)} address={address} {...props} />
  ) : (
    <NewItem {...props} />
  );
}

function NewItem<K extends Kind>({ kind, blank, side, children }: Props<K>) {
  const [, navigate] = useLocation();
  return (
    <Page title={`New ${KINDS[kind].noun}`} parent={KINDS[kind]}>
      <Editor<Items[K]>
        initial={blank}
        save={resource(kind).create}
        onSaved={(item) => navigate(pageOf(kind, item), { replace: true })}
        side={side}
      >
        {children}
      </Editor>
    </Page>
  );
}

function SavedItem<K extends Kind>({
  kind,
  address,
  actions,
  around = (form) => form,
  side,
  children,
}: Props<K> & { address: Address }) {
  const [, navigate] = useLocation();
  const mayEdit = useMay("admin");
  const { get, update, remove, removeSecret } = resource(kind);
  // Never from the cache: a form that started from an old copy could only end in a conflict.
  const query = useQuery({ queryKey: ["item", kind, address], queryFn: () => get(address), gcTime: 0 });

  const save = async (draft: Items[K], removedSecrets: string[]): Promise<Shown<K>> => {
    const saved = await update(address, draft);
    const doomed = removedSecrets.filter((field) => saved.meta.secrets.includes(field));
    if (doomed.length === 0) return saved;
    for (const field of doomed) await removeSecret(address.name, field);
    const latest = await get(address);
    return { ...latest, meta: { ...latest.meta, notes: saved.meta.notes } };
  };
  const onSaved = (item: Shown<K>): void => {
    if (pageOf(kind, item) !== pageOf(kind, address)) navigate(pageOf(kind, item), { replace: true });
  };
  const buttons = (item: Shown<K>): ReactNode => (
    <>
      {actions?.(item)}
      {mayEdit && (
        <Confirm
          verb="Delete"
          title={`Delete the ${KINDS[kind].noun} ${item.name}?`}
          act={async () => {
            await remove(address, item.meta.etag);
            forgetUnsaved();
            navigate(KINDS[kind].page);
          }}
        >
          This cannot be undone. Past runs keep their record.
        </Confirm>
      )}
    </>
  );

  return (
    <Page title={address.name} parent={KINDS[kind]} actions={query.data && buttons(query.data)}>
      <Loaded query={query}>
        {(item) =>
          around(
            <Editor<Items[K]>
              initial={item}
              save={save}
              onSaved={onSaved}
              reload={() => get(address)}
              side={side}
              canRemoveSecrets
            >
              {children}
            </Editor>,
            item,
          )
        }
      </Loaded>
    </Page>
  );
}
