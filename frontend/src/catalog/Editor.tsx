import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { hasStatus } from "../api/client";
import { useMay } from "../api/queries";
import type { Api } from "../api/types";
import { Form } from "../form/Form";
import { SecretsContext } from "../form/SecretField";
import { type Slot, useDraft } from "../form/slot";
import { forgetUnsaved, useUnsaved } from "../lib/unsaved";
import { Button } from "../ui/Button";
import { Failure, Notice } from "../ui/Notice";
import { Columns } from "../ui/Page";
import { toast, warn } from "../ui/Toasts";

type Saved<T> = T & { meta: Api["Meta"] };

export interface Parts<T> {
  children(form: Slot<T>, draft: T): ReactNode;
  /** What the draft would do, shown beside the form. */
  side?(draft: T, isEdited: boolean): ReactNode;
}

interface Props<T> extends Parts<T> {
  /** Read once. Its etag goes back with the draft, so a change made since is a conflict. */
  initial: T & { meta?: Api["Meta"] };
  save(draft: T, removedSecrets: string[]): Promise<Saved<T>>;
  onSaved?(saved: Saved<T>): void;
  /** Unset for something new. */
  reload?(): Promise<Saved<T>>;
  canRemoveSecrets?: boolean;
}

export function Editor<T>({ initial, save, onSaved, reload, canRemoveSecrets, side, children }: Props<T>) {
  const mayEdit = useMay("admin");
  const [stored, setStored] = useState(initial);
  const [draft, form] = useDraft<T>(initial);
  const [removed, setRemoved] = useState<string[]>([]);
  const isEdited = removed.length > 0 || JSON.stringify(draft) !== JSON.stringify(stored);
  useUnsaved(isEdited);

  const startFrom = (item: Saved<T>): void => {
    setStored(item);
    form.set(item);
    setRemoved([]);
    forgetUnsaved();
  };
  const saving = useMutation({
    mutationFn: () => save(draft, removed),
    onSuccess(saved) {
      startFrom(saved);
      toast("Saved");
      for (const note of saved.meta.notes) warn(note);
      onSaved?.(saved);
    },
  });
  const reloading = useMutation({ mutationFn: reload, onSuccess: startFrom, onSettled: () => saving.reset() });
  const secrets = {
    kept: stored.meta?.secrets.filter((field) => !removed.includes(field)) ?? [],
    remove: canRemoveSecrets ? (field: string) => setRemoved([...removed, field]) : undefined,
    keep: (field: string) => setRemoved(removed.filter((other) => other !== field)),
  };

  return (
    <Columns side={side?.(draft, isEdited)}>
      <Form error={saving.error} onSubmit={() => saving.mutate()}>
        <fieldset className="editor" disabled={!mayEdit}>
          <SecretsContext value={secrets}>{children(form, draft)}</SecretsContext>
        </fieldset>
        <footer className="save-bar">
          {reload && hasStatus(saving.error, 409) ? (
            <Notice tone="bad" action={<Button onClick={() => reloading.mutate()}>Load their version</Button>}>
              Somebody else has changed this since you opened it, so your changes were not saved. Loading their version
              discards yours.
            </Notice>
          ) : (
            <Failure error={saving.error ?? reloading.error} />
          )}
          <div className="row">
            {mayEdit && (
              <Button type="submit" look="primary" busy={saving.isPending}>
                Save
              </Button>
            )}
            <span className="muted">
              {mayEdit ? isEdited && "Unsaved changes" : "Only an admin key can change this."}
            </span>
          </div>
        </footer>
      </Form>
    </Columns>
  );
}
