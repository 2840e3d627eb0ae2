import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button, type ButtonProps } from "./Button";
import { Dialog } from "./Dialog";
import { Failure } from "./Notice";

interface Props {
  verb: string;
  /** The question, which names what it is about. */
  title: string;
  look?: ButtonProps["look"];
  act(): Promise<unknown>;
  children: ReactNode;
}

export function Confirm(props: Props) {
  return (
    <Dialog label={props.verb} look={props.look} title={props.title}>
      {(close) => <Question {...props} close={close} />}
    </Dialog>
  );
}

function Question({ verb, act, close, children }: Props & { close(): void }) {
  const action = useMutation({ mutationFn: act, onSuccess: close });
  return (
    <div className="stack">
      <p>{children}</p>
      <Failure error={action.error} />
      <div className="row end">
        <Button onClick={close}>Back</Button>
        <Button look="danger" busy={action.isPending} onClick={() => action.mutate()}>
          {verb}
        </Button>
      </div>
    </div>
  );
}
