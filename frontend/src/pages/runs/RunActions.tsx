import { api } from "../../api/client";
import { useMay } from "../../api/queries";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Confirm } from "../../ui/Confirm";
import { entityName } from "../../ui/Labels";
import { warnOf } from "../../ui/Toasts";
import { AskButton } from "./Ask";
import { useStart } from "./start";
import { isUnderWay } from "./status";

export function RunActions({ run }: { run: Api["Run"] }) {
  const { id, agent, entity, cause, projects } = run;
  const rerun = useStart(() =>
    cause.kind === "question"
      ? api.POST("/api/ask", {
          body: {
            question: cause.question,
            run: cause.run,
            entity,
            project: projects.length === 1 ? projects[0] : undefined,
          },
        })
      : api.POST("/api/runs", { body: { agent, entity } }),
  );
  if (!useMay("operator")) return null;
  return isUnderWay(run) ? (
    <Confirm
      verb="Cancel run"
      title={`Cancel this run of ${agent}?`}
      act={() => api.POST("/api/runs/{id}/cancel", { params: { path: { id } } })}
    >
      No further call is sent. A call that has been sent is not undone.
    </Confirm>
  ) : (
    <>
      <AskButton run={id} />
      {run.actions > 0 ? (
        <Confirm verb="Rerun" title={`Run ${agent} again for ${entityName(entity)}?`} act={rerun.mutateAsync}>
          This run took {count(run.actions, "action")}. A new run starts afresh, and may act again.
        </Confirm>
      ) : (
        <Button busy={rerun.isPending} onClick={() => rerun.mutate(undefined, { onError: warnOf })}>
          Rerun
        </Button>
      )}
    </>
  );
}
