import { Link } from "wouter";
import { pageOf } from "../../api/catalog";
import type { Api } from "../../api/types";
import { Message, Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Some } from "../../ui/Some";

export function Concerns({ concerns }: { concerns: Api["Concern"][] }) {
  return (
    concerns.length > 0 && (
      <Section title="Needs a look">
        <Some of={concerns} first={10}>
          {(shown) =>
            shown.map((concern, index) => (
              <Notice key={index} tone="warn">
                <Concern concern={concern} />
              </Notice>
            ))
          }
        </Some>
      </Section>
    )
  );
}

function Concern({ concern: { about, name, message } }: { concern: Api["Concern"] }) {
  return about === "run" ? (
    <>
      <Message text={message} /> <Link href={`/runs/${name}`}>See the latest</Link>
    </>
  ) : (
    <>
      <Link href={pageOf(about === "mcp_server" ? "server" : about, { name })}>{name}</Link>: <Message text={message} />
    </>
  );
}
