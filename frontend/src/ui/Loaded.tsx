import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { hasStatus } from "../api/client";
import { Button } from "./Button";
import { Failure } from "./Notice";

interface Props<T> {
  query: UseQueryResult<T>;
  children(data: T): ReactNode;
}

/** A query's loading and error states. If a refresh fails, what was loaded stays, under the error. */
export function Loaded<T>({ query, children }: Props<T>) {
  const isRefusal = [400, 403, 404].some((status) => hasStatus(query.error, status));
  return (
    <>
      <Failure error={query.error} action={!isRefusal && <Button onClick={() => query.refetch()}>Try again</Button>} />
      {query.isPending && <Loading />}
      {query.data !== undefined && children(query.data)}
    </>
  );
}

export function Loading() {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}
