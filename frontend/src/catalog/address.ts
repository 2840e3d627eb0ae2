import { useQuery } from "@tanstack/react-query";
import { usePathname } from "wouter/use-browser-location";
import { type Address, addressOf, type Kind, newPageOf } from "../api/catalog";
import { meQuery } from "../api/queries";
import { useSearch } from "../lib/search";

/** The item that the address bar names, or none on the page for a new one. */
export function useAddress(kind: Kind): Address | undefined {
  // The router's own parameters are half decoded, which would garble a name with a `%` in it.
  const path = usePathname();
  const [{ project }] = useSearch();
  if (path === newPageOf(kind)) return undefined;
  return addressOf(kind, { name: decodeURIComponent(path.split("/").findLast(Boolean) ?? ""), project });
}

/** The project that something new goes in. */
export function useStartingProject(): string {
  const [{ project }] = useSearch();
  return useQuery(meQuery).data?.project ?? project ?? "Default";
}
