import { useNames } from "../../api/catalog";
import type { Api } from "../../api/types";
import { useStartingProject } from "../../catalog/address";
import { NameField, ProjectField } from "../../catalog/fields";
import { ItemPage } from "../../catalog/ItemPage";
import { anyValue, anyValues } from "../../form/codecs";
import { CheckField, CodedField, SelectField, TextField } from "../../form/inputs";
import { ListField } from "../../form/ListField";
import type { Codec, Slot } from "../../form/slot";
import { TagsField } from "../../form/TagsField";
import { Section } from "../../ui/Section";
import { ConditionFields } from "./ConditionFields";
import { OPS, sentenceOf } from "./sentence";
import { TriggerCheck } from "./TriggerCheck";

export function TriggerPage() {
  const sources = [...useNames("source"), "findings"];
  return (
    <ItemPage
      kind="trigger"
      blank={{ name: "", project: useStartingProject() }}
      side={(trigger, isEdited) => (
        <>
          <p className="sentence">{sentenceOf(trigger)}</p>
          <TriggerCheck trigger={trigger} isEdited={isEdited} />
        </>
      )}
    >
      {(form) => (
        <>
          <Section title="Trigger">
            <div className="fields">
              <NameField kind="trigger" of={form.at("name")} />
              <ProjectField of={form.at("project")} />
            </div>
            <CheckField of={form.at("paused")} label="Paused" hint="It wakes nobody." />
          </Section>
          <Section title="What it watches">
            <TagsField of={form.at("sources")} label="Sources" options={sources} />
            <ListField<Api["Filter"]>
              of={form.at("filters")}
              label="Filters"
              hint="An event counts only if it passes all of them."
              noun="filter"
              blank={{ field: "", op: "eq", value: "" }}
            >
              {(filter) => <FilterFields filter={filter} />}
            </ListField>
            <TextField
              of={form.at("key_field")}
              label="Entity label"
              placeholder="The source's primary label"
              hint="Each value of it fires on its own."
            />
          </Section>
          <Section title="When it fires">
            <ConditionFields condition={form.at("condition")} />
            <div className="fields">
              <TextField
                of={form.at("cooldown")}
                label="Cooldown"
                placeholder="5m"
                hint="How long an entity rests after firing."
              />
              <TextField
                of={form.at("emit").at("context_window")}
                label="Context window"
                placeholder="15m"
                hint="How much timeline opens the run."
              />
            </div>
          </Section>
        </>
      )}
    </ItemPage>
  );
}

function FilterFields({ filter }: { filter: Slot<Api["Filter"]> }) {
  const [op, value] = [filter.at("op"), filter.at("value")];
  const setOp = (next?: Api["Op"]): void => {
    op.set(next);
    const values = [value.value ?? []].flat();
    value.set(next === "in" ? values : (values[0] ?? ""));
  };
  return (
    <>
      <TextField
        of={filter.at("field")}
        label="Field"
        suggestions={["level", "status", "kind", "event_type", "text", "value"]}
        required
      />
      <SelectField of={{ ...op, set: setOp }} label="Test" options={OPS} />
      <CodedField<unknown>
        key={String(op.value === "in")}
        of={value}
        label={op.value === "in" ? "Values, with commas" : "Value"}
        codec={op.value === "in" ? (anyValues as Codec<unknown>) : anyValue}
      />
    </>
  );
}
