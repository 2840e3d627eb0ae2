declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** An older browser gives a parser no source text, so it could not show a call exactly. */
export const canReadExactly: boolean = "rawJSON" in JSON;

/**
 * A number that JavaScript would rewrite, such as `9007199254740993` or `2.0`. It is shown and sent as it was written.
 * It is a class because the query cache copies plain objects, which a bare `JSON.rawJSON` does not survive.
 */
export class ExactNumber {
  constructor(private readonly source: string) {}

  toString(): string {
    return this.source;
  }

  toJSON(): unknown {
    return JSON.rawJSON(this.source);
  }
}

export function parseExactly(text: string): unknown {
  return JSON.parse(text, (_, value: unknown, { source = "" }: { source?: string } = {}) =>
    typeof value === "number" && String(value) !== source ? new ExactNumber(source) : value,
  );
}

export function pretty(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
