import { useQuery } from "@tanstack/react-query";
import { approvalsQuery } from "../api/queries";
import { Badge } from "../ui/Badge";
import { Message, Notice } from "../ui/Notice";

export function WaitingBadge() {
  const waiting = useQuery(approvalsQuery).data?.length ?? 0;
  return waiting > 0 && <Badge tone="warn">{waiting} waiting</Badge>;
}

/** Every page polls for approvals, so that query is the first to know. */
export function OutOfTouchBanner() {
  const { error } = useQuery(approvalsQuery);
  return (
    error && (
      <Notice tone="bad">
        <b>This page may be out of date.</b> <Message text={error.message} />
      </Notice>
    )
  );
}
