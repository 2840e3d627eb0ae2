import { useState } from "react";

/** One value in a form. */
export interface Control<T> {
  value: T | undefined;
  /** Such as `filters.0.field`. */
  path: string;
  set(value: T | undefined): void;
}

/** A value and its parts. Setting one part copies all the rest, so a form never drops what it does not show. */
export interface Slot<T> extends Control<T> {
  at<K extends keyof T>(key: K): Slot<NonNullable<T[K]>>;
}

type Update<T> = (change: (current: T | undefined) => T | undefined) => void;

function slotOf<T>(value: T | undefined, update: Update<T>, path: string): Slot<T> {
  return {
    value,
    path,
    set: (next) => update(() => next),
    at<K extends keyof T>(key: K) {
      const updatePart: Update<NonNullable<T[K]>> = (change) =>
        update((whole) => {
          const part = change(whole?.[key] ?? undefined);
          return (Array.isArray(whole) ? whole.with(key as number, part) : { ...whole, [key]: part }) as T;
        });
      return slotOf(value?.[key] ?? undefined, updatePart, path ? `${path}.${String(key)}` : String(key));
    },
  };
}

export function useDraft<T>(initial: T): [T, Slot<T>] {
  const [draft, setDraft] = useState(initial);
  return [draft, slotOf(draft, (change) => setDraft((current) => change(current) ?? current), "")];
}

/** How a value is typed in. */
export interface Codec<T, Typed = string> {
  format(value: T | undefined): Typed;
  parse(typed: Typed): T | undefined;
}

/** Keeps what is being typed, such as `1.` or `a, `, for as long as it still stands for the value. */
export function useTyped<T, Typed>(control: Control<T>, codec: Codec<T, Typed>): [Typed, (typed: Typed) => void] {
  const [typed, setTyped] = useState<Typed>();
  const stands = typed !== undefined && JSON.stringify(codec.parse(typed)) === JSON.stringify(control.value);
  const type = (next: Typed): void => {
    setTyped(next);
    control.set(codec.parse(next));
  };
  return [stands ? typed : codec.format(control.value), type];
}
