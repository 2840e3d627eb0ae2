import { useQuery } from "@tanstack/react-query";

/** The parser is kept out of the first load. The plain text shows until it comes, or if it cannot be fetched. */
export function Markdown({ text }: { text: string }) {
  const { data: Rendered } = useQuery({
    queryKey: ["markdown"],
    queryFn: async () => (await import("./RenderedMarkdown")).RenderedMarkdown,
    staleTime: "static",
  });
  return <div className="prose">{Rendered ? <Rendered text={text} /> : text}</div>;
}
