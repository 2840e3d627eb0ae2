import type { ReactNode } from "react";
import { capitalised } from "../lib/format";
import type { Tone } from "./Badge";

interface Props {
  tone: Tone;
  action?: ReactNode;
  children: ReactNode;
}

export function Notice({ tone, action, children }: Props) {
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <div>{children}</div>
      {action}
    </div>
  );
}

export function Failure({ error, action }: { error: Error | null; action?: ReactNode }) {
  return (
    error && (
      <Notice tone="bad" action={action}>
        <Message text={error.message} />
      </Notice>
    )
  );
}

export function Warnings({ texts }: { texts: string[] }) {
  return texts.map((text, index) => (
    <Notice key={index} tone="warn">
      <Message text={text} />
    </Notice>
  ));
}

/** One of the API's messages, which put names between backticks. */
export function Message({ text }: { text: string }) {
  const sentence = /^[a-z]+ /.test(text) ? capitalised(text) : text;
  return sentence.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
