import { useNames } from "../../api/catalog";
import type { Api } from "../../api/types";
import { NameField } from "../../catalog/fields";
import { CheckField, TextField } from "../../form/inputs";
import { type Schema, SchemaFields } from "../../form/SchemaFields";
import type { Slot } from "../../form/slot";
import { TagsField } from "../../form/TagsField";
import { Fold } from "../../ui/Fold";
import { Message } from "../../ui/Notice";
import { Section } from "../../ui/Section";

/** The settings that turn a record into an event, which most sources leave alone. */
const isMapping = (name: string): boolean => /^(labels|text_template|time_zone|event_.*)$/.test(name);

export function SourceFields({ form, connector }: { form: Slot<Api["Source"]>; connector?: Api["ConnectorInfo"] }) {
  const projects = useNames("project");
  const config = form.at("config");
  const schema = (connector?.config_schema ?? {}) as Schema;
  return (
    <>
      <Section title={connector?.title ?? "Source"} hint={<Message text={connector?.description ?? ""} />}>
        <NameField kind="source" of={form.at("name")} hint="Letters, digits, `_` and `-`." />
        <TagsField of={form.at("projects")} label="Projects" options={projects} />
        <SchemaFields of={config} schema={schema} only={(name) => !isMapping(name)} />
        {connector?.polled && <TextField of={form.at("poll")} label="Poll every" placeholder="1m" />}
        {Object.keys(schema.properties ?? {}).some(isMapping) && (
          <Fold title="Label mapping" open={Object.keys(config.value ?? {}).some(isMapping)}>
            <SchemaFields of={config} schema={schema} only={isMapping} />
          </Fold>
        )}
      </Section>
      <Section title="Access">
        <CheckField of={form.at("paused")} label="Paused" hint="It refuses deliveries and is not polled." />
        <CheckField of={form.at("private")} label="Private" hint="Agents of other projects cannot read it." />
      </Section>
    </>
  );
}
