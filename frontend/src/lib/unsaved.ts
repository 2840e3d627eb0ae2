import { useEffect } from "react";

let hasUnsaved = false;

/** Makes leaving the page ask first, while `isUnsaved`. */
export function useUnsaved(isUnsaved: boolean): void {
  useEffect(() => {
    hasUnsaved = isUnsaved;
    return forgetUnsaved;
  }, [isUnsaved]);
}

export function forgetUnsaved(): void {
  hasUnsaved = false;
}

export function mayLeave(): boolean {
  return !hasUnsaved || confirm("Leave without saving your changes?");
}

addEventListener("beforeunload", (event) => {
  if (hasUnsaved) event.preventDefault();
});
