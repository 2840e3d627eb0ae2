import { useMutation } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import { useMay } from "../../api/queries";
import type { Api } from "../../api/types";
import { Button } from "../../ui/Button";
import { Snippet } from "../../ui/Code";
import { Section } from "../../ui/Section";
import { warnOf } from "../../ui/Toasts";

interface Props {
  title: string;
  /** The start of the new key's name. */
  purpose: string;
  keyRole: Api["Role"];
  /** By caption. `{key}` stands for the key. */
  snippets: Record<string, string>;
}

/** Text to paste elsewhere, with a button that puts a new key in it. The key that is signed in never goes in. */
export function KeyedSnippets({ title, purpose, keyRole, snippets }: Props) {
  const creating = useMutation({
    mutationFn: () =>
      answer(
        api.POST("/api/keys", { body: { name: `${purpose.slice(0, 40)}-${Date.now().toString(36)}`, role: keyRole } }),
      ),
    onError: warnOf,
    gcTime: 0,
  });
  const made = creating.data;
  const needsKey = Object.values(snippets).some((snippet) => snippet.includes("{key}"));
  const button = useMay("admin") && needsKey && !made && (
    <Button busy={creating.isPending} onClick={() => creating.mutate()}>
      Fill in a new key
    </Button>
  );
  const hint = made
    ? `It holds the new key ${made.name}, which is not shown again.`
    : needsKey && `It needs a key with the role ${keyRole}.`;
  return (
    <Section title={title} hint={hint} action={button}>
      {Object.entries(snippets).map(([caption, snippet]) => (
        <div key={caption} className="stack tight">
          {caption && <b>{caption}</b>}
          <Snippet text={snippet.replaceAll("{key}", made?.key ?? "YOUR_KEY")} />
        </div>
      ))}
    </Section>
  );
}
