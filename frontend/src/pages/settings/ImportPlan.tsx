import { useMutation, useQuery } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { useSettled } from "../../lib/settled";
import { Button } from "../../ui/Button";
import { Changes } from "../../ui/Changes";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Failure, Warnings } from "../../ui/Notice";
import { toast } from "../../ui/Toasts";

/** A long plan shows only its start. */
function removalsFirst(changes: Api["Change"][]): Api["Change"][] {
  return changes.toSorted((a, b) => Number(b.action === "removed") - Number(a.action === "removed"));
}

/** A dry run of an import, and the button that applies exactly what it shows. */
export function ImportPlan({ catalog, onApplied }: { catalog: Api["Import"]; onApplied(): void }) {
  const body = useSettled(catalog);
  const send = (dry_run: boolean) => answer(api.POST("/api/catalog/import", { body: { ...body, dry_run } }));
  const plan = useQuery({ queryKey: ["import", body], queryFn: () => send(true), gcTime: 0 });
  const applying = useMutation({
    mutationFn: () => send(false),
    onSuccess({ changes }) {
      toast(`Made ${count(changes.length, "change")}`);
      onApplied();
    },
  });
  return (
    <Loaded query={plan}>
      {({ changes, notes }) => (
        <>
          <Warnings texts={notes} />
          {changes.length ? (
            <Changes changes={removalsFirst(changes)} arePlanned />
          ) : (
            <Empty title="It would change nothing" />
          )}
          <Failure error={applying.error} />
          {changes.length > 0 && (
            <div className="row end">
              <Button look="primary" busy={applying.isPending || body !== catalog} onClick={() => applying.mutate()}>
                Apply {count(changes.length, "change")}
              </Button>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}
