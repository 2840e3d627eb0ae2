import { useMutation, useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { actionsQuery, useMay } from "../api/queries";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/Time";
import { warnOf } from "../ui/Toasts";

export function PauseButton() {
  const actions = useQuery(actionsQuery).data;
  if (!useMay("operator") || actions?.paused) return null;
  return (
    <Confirm verb="Pause all actions" title="Pause every agent's actions?" act={() => api.POST("/api/actions/pause")}>
      Agents go on reading and concluding. Any call that changes something is denied until you resume, in runs under way
      too.
    </Confirm>
  );
}

export function PausedBanner() {
  const paused = useQuery(actionsQuery).data?.paused;
  const mayResume = useMay("operator");
  const resume = useMutation({ mutationFn: () => api.POST("/api/actions/resume"), onError: warnOf });
  return (
    paused && (
      <Notice tone="warn" action={mayResume && <Button onClick={() => resume.mutate()}>Resume actions</Button>}>
        <b>All actions are paused.</b> {paused.by} paused them <Ago time={paused.at} />.
      </Notice>
    )
  );
}
