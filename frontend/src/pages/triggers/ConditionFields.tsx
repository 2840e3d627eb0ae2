import type { Api } from "../../api/types";
import { commas, line } from "../../form/codecs";
import { Help } from "../../form/Field";
import { useFault } from "../../form/Form";
import { CodedField, SelectField, TextField } from "../../form/inputs";
import type { Codec, Slot } from "../../form/slot";
import { Segments } from "../../ui/Segments";
import { AGGREGATES } from "./sentence";

const KINDS = { threshold: "On a threshold", every: "On a schedule", absent: "On silence" };
const BLANKS: Record<keyof typeof KINDS, Api["Condition"]> = {
  threshold: {},
  every: { every: "15m" },
  absent: { absent: "10m" },
};

/** Emptying the field must not turn the condition into another kind. */
const kept: Codec<string> = { ...line, parse: (typed) => typed.trim() };

export function ConditionFields({ condition }: { condition: Slot<Api["Condition"]> }) {
  const { every, absent, aggregate } = condition.value ?? {};
  const kind = every != null ? "every" : absent != null ? "absent" : "threshold";
  return (
    <>
      <Segments
        label="Kind of condition"
        options={KINDS}
        value={kind}
        onChange={(next) => condition.set(BLANKS[next])}
      />
      <Help fault={useFault(condition.path, false)} />
      <div className="fields" key={kind}>
        {kind === "threshold" && (
          <>
            <SelectField
              of={{ ...condition.at("aggregate"), value: aggregate ?? "count" }}
              label="Measure"
              options={AGGREGATES}
            />
            {aggregate && aggregate !== "count" && (
              <TextField of={condition.at("field")} label="Of the field" placeholder="value" />
            )}
            <TextField of={condition.at("predicate")} label="Threshold" placeholder="> 0" />
            <TextField of={condition.at("window")} label="Window" placeholder="5m" />
          </>
        )}
        {kind === "absent" && <CodedField of={condition.at("absent")} codec={kept} label="Silent for" required />}
        {kind === "every" ? (
          <>
            <CodedField of={condition.at("every")} codec={kept} label="Every" required />
            <CodedField
              of={condition.at("summary_by")}
              codec={commas}
              label="Open with counts by"
              placeholder="service, level"
            />
          </>
        ) : (
          <CodedField
            of={condition.at("group_by")}
            codec={commas}
            label="Also group by"
            placeholder="Labels, with commas"
          />
        )}
      </div>
    </>
  );
}
