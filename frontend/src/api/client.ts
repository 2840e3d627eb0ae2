import createClient from "openapi-fetch";
import { readExactly } from "./exact";
import { keyStore } from "./key";
import type { Api, paths } from "./types";

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 if Tares was not reached. */
    readonly status: number,
    readonly field?: string | null,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

export const api = createClient<paths>();

api.use({
  onRequest({ request }) {
    const key = keyStore.get() ?? "";
    if (!/^[ -~]*$/.test(key)) throw new ApiError("that key holds a character that no key has", 401);
    request.headers.set("Authorization", `Bearer ${key}`);
  },
  async onResponse({ response }) {
    if (response.ok) return readExactly(response);
    // A proxy's own errors are not JSON.
    const body: Partial<Api["ErrorBody"]> = await response.json().catch(() => ({}));
    throw new ApiError(body.error ?? `Tares answered with status ${response.status}`, response.status, body.field);
  },
  onError: () => new ApiError("Tares cannot be reached; check that it is running, and your connection", 0),
});

/** The body of an answer. Every failure has been thrown by then. */
export async function answer<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T;
}

/** Request options for a body that is not JSON. */
export function asText(body: string): { body: string; bodySerializer: () => string; headers: Record<string, string> } {
  return { body, bodySerializer: () => body, headers: { "Content-Type": "text/plain; charset=utf-8" } };
}
