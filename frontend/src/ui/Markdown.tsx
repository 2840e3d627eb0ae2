import { lazy, Suspense } from "react";

const Rendered = lazy(() => import("./RenderedMarkdown"));

/** The parser is kept out of the first load, and the plain text shows until it comes. */
export function Markdown({ text }: { text: string }) {
  return (
    <div className="prose">
      <Suspense fallback={text}>
        <Rendered text={text} />
      </Suspense>
    </div>
  );
}
