import { Lexer, type MarkedToken, type Token } from "marked";
import { Fragment, memo, type ReactNode } from "react";
import { Code } from "./Code";
import { WithTimes } from "./Time";

/** A model's words. They become elements and text, never HTML, and an image is only named. */
export const RenderedMarkdown = memo(function RenderedMarkdown({ text }: { text: string }) {
  return render(Lexer.lex(text, { gfm: true, breaks: true }));
});

function render(tokens: Token[]): ReactNode {
  return tokens.map((token, index) => <Fragment key={index}>{element(token as MarkedToken)}</Fragment>);
}

function element(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "paragraph":
      return <p>{render(token.tokens)}</p>;
    case "heading":
      return <h3>{render(token.tokens)}</h3>;
    case "blockquote":
      return <blockquote>{render(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? <ol start={token.start || 1}>{render(token.items)}</ol> : <ul>{render(token.items)}</ul>;
    case "list_item":
      return <li>{render(token.tokens)}</li>;
    case "table":
      return (
        <table>
          <tbody>
            {[token.header, ...token.rows].map((cells, row) => (
              <tr key={row}>
                {cells.map(({ header, tokens }, column) =>
                  header ? <th key={column}>{render(tokens)}</th> : <td key={column}>{render(tokens)}</td>,
                )}
              </tr>
            ))}
          </tbody>
        </table>
      );
    case "code":
      return <Code text={token.text} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <strong>{render(token.tokens)}</strong>;
    case "em":
      return <em>{render(token.tokens)}</em>;
    case "link":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {render(token.tokens)}
        </a>
      ) : (
        token.raw
      );
    case "image":
      return `[image: ${token.text || token.href}]`;
    case "text":
      return token.tokens ? render(token.tokens) : <WithTimes text={token.raw} />;
    case "escape":
      return token.text;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return token.raw;
  }
}
