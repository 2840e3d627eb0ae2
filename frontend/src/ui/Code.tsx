import { Button } from "./Button";
import { toast } from "./Toasts";

export function Code({ text }: { text: string }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <pre className="code" tabIndex={0}>
      {text}
    </pre>
  );
}

export function Snippet({ text }: { text: string }) {
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied");
    } catch {
      toast("The browser would not copy it. Select the text instead.");
    }
  };
  return (
    <div className="snippet">
      <Code text={text} />
      <Button onClick={copy}>Copy</Button>
    </div>
  );
}
