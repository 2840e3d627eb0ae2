import type { ReactNode } from "react";
import { Button } from "../ui/Button";
import { Failure } from "../ui/Notice";
import { Form } from "./Form";

interface Props {
  /** What its button says. */
  verb: string;
  action: { mutate(): void; error: Error | null; isPending: boolean };
  children: ReactNode;
}

/** A dialog's form, whose one button runs a mutation. */
export function ActionForm({ verb, action, children }: Props) {
  return (
    <Form error={action.error} onSubmit={action.mutate}>
      {children}
      <Failure error={action.error} />
      <div className="row end">
        <Button type="submit" look="primary" busy={action.isPending}>
          {verb}
        </Button>
      </div>
    </Form>
  );
}
