import { useEffect, useState } from "react";

/** `value`, once it has stopped changing, by default for a pause in typing. */
export function useSettled<T>(value: T, millis = 400): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), millis);
    return () => clearTimeout(timer);
  }, [value, millis]);
  return settled;
}
