import type { ComponentProps } from "react";
import { Icon, type IconName } from "./Icon";

export interface ButtonProps extends ComponentProps<"button"> {
  look?: "primary" | "danger" | "quiet";
  /** Its work is under way. Unlike `disabled`, this keeps the keyboard's focus on it. */
  busy?: boolean;
}

export function Button({ look, busy, onClick, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      className={`button ${look ?? ""}`}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    />
  );
}

export function IconButton({ icon, label, ...rest }: { icon: IconName; label: string } & ComponentProps<"button">) {
  return (
    <button type="button" className="button quiet square" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
