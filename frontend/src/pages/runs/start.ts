import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { answer } from "../../api/client";
import type { Api } from "../../api/types";

/** Starts a run, and goes to it. */
export function useStart(
  start: () => Promise<{ data?: Api["Run"] }>,
  onStarted?: () => void,
): UseMutationResult<Api["Run"], Error, void> {
  const [, navigate] = useLocation();
  return useMutation({
    mutationFn: () => answer(start()),
    onSuccess(run) {
      onStarted?.();
      navigate(`/runs/${run.id}`);
    },
  });
}
