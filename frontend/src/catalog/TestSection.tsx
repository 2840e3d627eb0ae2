import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useMay } from "../api/queries";
import { Button } from "../ui/Button";
import { Loading } from "../ui/Loaded";
import { Failure } from "../ui/Notice";
import { Section } from "../ui/Section";

interface Props<T, Report> {
  title: string;
  hint?: string;
  draft: T;
  test(draft: T): Promise<Report>;
  /** There is no report until a test, nor once the draft has changed since. */
  children(report?: Report): ReactNode;
}

/** Tests what is in a form, saved or not. */
export function TestSection<T, Report>({ title, hint, draft, test, children }: Props<T, Report>) {
  const testing = useMutation({ mutationFn: test });
  const { data, error } = testing.variables === draft ? testing : {};
  const button = useMay("operator") && (
    <Button busy={testing.isPending} onClick={() => testing.mutate(draft)}>
      Test
    </Button>
  );
  return (
    <Section title={title} hint={hint} action={button}>
      {testing.isPending ? <Loading /> : error ? <Failure error={error} /> : children(data)}
    </Section>
  );
}
