import { IconButton } from "../ui/Button";
import { type Described, Group } from "./Field";
import { useFault } from "./Form";
import { AddButton } from "./ListField";
import { type Codec, type Control, useTyped } from "./slot";

type Pair<T> = [name: string, value: T | undefined];

interface Props<T> extends Described {
  of: Control<Record<string, T>>;
  /** What one pair is called. */
  noun: string;
  values: Codec<T>;
}

/** Names and their values. A value is parsed only when it is typed, so editing one pair leaves the rest as they are. */
export function MapField<T>({ of, label, hint, noun, values }: Props<T>) {
  const [pairs, setPairs] = useTyped<Record<string, T>, Pair<T>[]>(of, {
    format: (map) => Object.entries(map ?? {}),
    parse: (pairs) =>
      Object.fromEntries(
        pairs.filter((pair) => pair.some(Boolean)).map(([name, value = "" as T]) => [name.trim(), value]),
      ),
  });
  return (
    <Group label={label} hint={hint} fault={useFault(of.path)}>
      {pairs.map(([name, value], index) => (
        <div key={index} className="pair">
          <input
            aria-label={`Name of ${noun} ${index + 1}`}
            placeholder="Name"
            value={name}
            onChange={({ target }) => setPairs(pairs.with(index, [target.value, value]))}
          />
          <Value
            label={`Value of ${noun} ${index + 1}`}
            of={{ path: of.path, value, set: (next) => setPairs(pairs.with(index, [name, next])) }}
            codec={values}
          />
          <IconButton
            icon="close"
            label={`Remove ${noun} ${index + 1}`}
            onClick={() => setPairs(pairs.toSpliced(index, 1))}
          />
        </div>
      ))}
      <AddButton noun={noun} onClick={() => setPairs([...pairs, ["", undefined]])} />
    </Group>
  );
}

function Value<T>({ label, of, codec }: { label: string; of: Control<T>; codec: Codec<T> }) {
  const [typed, type] = useTyped(of, codec);
  return <input aria-label={label} placeholder="Value" value={typed} onChange={({ target }) => type(target.value)} />;
}
