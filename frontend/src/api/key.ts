import { createStore } from "../lib/store";

const STORED_AS = "tares.key";

export const keyStore = createStore<string | null>(localStorage.getItem(STORED_AS));

export function setKey(key: string | null): void {
  if (key === null) localStorage.removeItem(STORED_AS);
  else localStorage.setItem(STORED_AS, key);
  keyStore.set(key);
}

/** Keeps the key of a sign-in link, and takes it out of the address bar. */
export function takeKeyFromLink(): void {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return;
  history.replaceState(null, "", location.pathname + location.search);
  setKey(key);
}
