import type { Codec } from "./slot";

/** One line, which loses the spaces that pasting brings. */
export const line: Codec<string> = { format: (value) => value ?? "", parse: (typed) => typed.trim() || undefined };

export const prose: Codec<string> = { format: line.format, parse: (typed) => typed || undefined };

/** What is no number is sent as typed, for the API to refuse by name. */
export const numeric: Codec<number> = {
  format: (value) => String(value ?? ""),
  parse(typed) {
    if (!typed.trim()) return undefined;
    return Number.isFinite(Number(typed)) ? Number(typed) : (typed as unknown as number);
  },
};

function separated(separator: string): Codec<string[]> {
  return {
    format: (values) => values?.join(separator) ?? "",
    parse: (typed) => typed.split(separator.charAt(0)).flatMap((item) => item.trim() || []),
  };
}

export const commas = separated(", ");
export const lines = separated("\n");

/** JSON if it is written as JSON, and otherwise text: `3` is a number, and `1.10` and `{entity}` are not. */
export const anyValue: Codec<unknown> = {
  format: (value = "") =>
    typeof value === "string" && anyValue.parse(value) === value ? value : JSON.stringify(value),
  parse(typed) {
    try {
      const value: unknown = JSON.parse(typed);
      return typeof value === "number" && String(value) !== typed.trim() ? typed : value;
    } catch {
      return typed;
    }
  },
};
