import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { api } from "../../api/client";
import { useMay } from "../../api/queries";
import type { Api } from "../../api/types";
import { pretty } from "../../lib/json";
import { Button } from "../../ui/Button";
import { Code } from "../../ui/Code";
import { entityName } from "../../ui/Labels";
import { Ago } from "../../ui/Time";
import { toast, warnOf } from "../../ui/Toasts";

interface Props {
  approval: Api["Approval"];
  /** It has just slid to where another card was, so a click may have been meant for that one. */
  hasMoved?: boolean;
  /** Set where the run itself is not on the page. */
  onDecided?(): void;
}

/** Spells out the characters that are invisible or that reorder text, so that what is approved is what was read. */
function revealed(text: string): string {
  return text.replace(
    /[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}

export function ApprovalCard({ approval, hasMoved, onDecided }: Props) {
  const [comment, setComment] = useState("");
  const mayDecide = useMay("operator");
  const deciding = useMutation({
    mutationFn: (choice: "approve" | "reject") =>
      api.POST(`/api/runs/{id}/calls/{call}/${choice}`, {
        params: { path: { id: approval.run, call: approval.call } },
        body: { comment: comment.trim() || undefined },
      }),
    onSuccess(_, choice) {
      toast(choice === "approve" ? "Approved" : "Rejected");
      onDecided?.();
    },
    // A toast outlives the card, which goes once somebody else has decided.
    onError: warnOf,
  });
  const busy = hasMoved || deciding.isPending || deciding.isSuccess;
  return (
    <section className="approval stack" aria-label={`Approval of ${approval.tool} for ${entityName(approval.entity)}`}>
      <div>
        <p className="headline">
          {approval.agent} asks to call <code>{approval.tool}</code> for {entityName(approval.entity)}
        </p>
        <p className="muted">
          {approval.why} Expires <Ago time={approval.expires_at} />.{" "}
          {onDecided && <Link href={`/runs/${approval.run}`}>Open the run</Link>}
        </p>
      </div>
      {approval.reason && <blockquote>{approval.reason}</blockquote>}
      <Code text={revealed(pretty(approval.arguments))} />
      {mayDecide ? (
        <div className="decide">
          <input
            aria-label="Comment"
            placeholder="Comment (optional)"
            value={comment}
            onChange={({ target }) => setComment(target.value)}
          />
          <Button busy={busy} onClick={() => deciding.mutate("reject")}>
            Reject
          </Button>
          <Button look="primary" busy={busy} onClick={() => deciding.mutate("approve")}>
            Approve
          </Button>
        </div>
      ) : (
        <p className="muted">Deciding needs an operator or admin key.</p>
      )}
    </section>
  );
}
