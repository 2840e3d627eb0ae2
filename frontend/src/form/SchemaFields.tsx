import { words } from "../lib/format";
import { commas, line } from "./codecs";
import { CheckField, CodedField, NumberField, SelectField, TextField } from "./inputs";
import { ListField } from "./ListField";
import { MapField } from "./MapField";
import { SecretField } from "./SecretField";
import type { Slot } from "./slot";

/** The part of JSON Schema that connectors' configs use. */
export interface Schema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  writeOnly?: boolean;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  allOf?: Schema[];
}

type Fields = Record<string, unknown>;

/** Text that tends to be long. */
const LONG = ["query", "expr", "text", "ca_certificate"];

interface Props {
  of: Slot<Fields>;
  schema: Schema;
  only?(name: string): boolean;
}

export function SchemaFields({ of, schema, only = () => true }: Props) {
  return Object.entries(schema.properties ?? {})
    .filter(([name]) => only(name))
    .map(([name, part]) => (
      <SchemaField
        key={name}
        name={name}
        of={of.at(name) as Slot<never>}
        schema={Object.assign({}, ...(part.allOf ?? []).toReversed(), part)}
        required={schema.required?.includes(name)}
      />
    ));
}

/** The schema says what type the slot holds, which the compiler cannot know. */
function SchemaField({
  name,
  of,
  schema,
  required,
}: {
  name: string;
  of: Slot<never>;
  schema: Schema;
  required?: boolean;
}) {
  const label = words(name).replace(/\b(url|api|id|ca|dsn)\b/gi, (word) => word.toUpperCase());
  const field = { of, label, hint: schema.description };
  const placeholder = schema.default == null ? undefined : String(schema.default);
  const { items } = schema;
  if (schema.writeOnly) return <SecretField {...field} />;
  if (schema.enum) return <SelectField {...field} options={schema.enum} placeholder={placeholder ?? "Not set"} />;
  switch (schema.type) {
    case "boolean":
      return <CheckField {...field} />;
    case "integer":
    case "number":
      return <NumberField {...field} placeholder={placeholder} required={required} />;
    case "object":
      return <MapField<string> {...field} noun="entry" values={line} />;
    case "array":
      return items?.properties ? (
        <ListField<Fields>
          {...field}
          of={of as unknown as Slot<Fields[]>}
          noun={name.replace(/ies$/, "y").replace(/s$/, "")}
          blank={{}}
        >
          {(item) => <SchemaFields of={item} schema={items} />}
        </ListField>
      ) : (
        <CodedField {...field} codec={commas} placeholder="Separated by commas" />
      );
    default:
      return (
        <TextField
          {...field}
          rows={LONG.includes(name) ? 3 : undefined}
          placeholder={placeholder}
          required={required}
        />
      );
  }
}
