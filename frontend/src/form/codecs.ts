import { ExactNumber, parseExactly } from "../lib/json";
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

/** Whether the API holds this number without rounding it. */
function is64BitInteger(text: string): boolean {
  return /^-?[1-9]\d*$/.test(text) && BigInt(text) >= -(2n ** 63n) && BigInt(text) < 2n ** 64n;
}

/** JSON if it is written as JSON, and otherwise text: `3` is a number, and `1.10` and `{entity}` are not. */
export const anyValue: Codec<unknown> = {
  format: (value = "") =>
    typeof value === "string" && anyValue.parse(value) === value ? value : JSON.stringify(value),
  parse(typed) {
    const text = typed.trim();
    try {
      const value = parseExactly(text);
      return value instanceof ExactNumber && !is64BitInteger(text) ? text : value;
    } catch {
      return text;
    }
  },
};

function separated<T>(separator: string, items: Codec<T>): Codec<T[]> {
  return {
    format: (values) => values?.map(items.format).join(separator) ?? "",
    parse: (typed) =>
      typed
        .split(separator.charAt(0))
        .filter((item) => item.trim())
        .map((item) => items.parse(item) as T),
  };
}

export const commas = separated(", ", line);
export const lines = separated("\n", line);
export const anyValues = separated(", ", anyValue);
