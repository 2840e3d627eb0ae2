import { useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { approvalsQuery } from "../../api/queries";
import type { Api } from "../../api/types";
import { useSettled } from "../../lib/settled";
import { Section } from "../../ui/Section";
import { Some } from "../../ui/Some";
import { ApprovalCard } from "../runs/ApprovalCard";

/** How long a card that has taken another's place ignores its buttons, in milliseconds. */
const SECOND_LOOK = 1500;

function idOf({ run, call }: Api["Approval"]): string {
  return `${run}/${call}`;
}

/** They wait for nothing else on the page, since the rest can be slow or fail. */
export function Approvals() {
  const [, navigate] = useLocation();
  const approvals = useQuery(approvalsQuery).data;
  const before = useSettled(approvals, SECOND_LOOK)?.map(idOf) ?? [];
  if (!approvals?.length) return null;
  // Whoever decides goes on to the run, to see whether the call worked.
  return (
    <Section title="Waiting for approval">
      <Some of={approvals} first={10}>
        {(shown) =>
          shown.map((approval, index) => (
            <ApprovalCard
              key={idOf(approval)}
              approval={approval}
              hasMoved={index < before.length && before[index] !== idOf(approval)}
              onDecided={() => navigate(`/runs/${approval.run}`)}
            />
          ))
        }
      </Some>
    </Section>
  );
}
